"""The reachability check: an agent tries a target's seeds, and the core keeps what it last found."""
