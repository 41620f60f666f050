"""The weekly limit and its division, which the core and every agent must work out alike."""
