"""The `harvestry` command, and the only place that wires a service together."""
