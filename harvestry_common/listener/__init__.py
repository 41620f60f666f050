"""The parts of a listener. `harvestry_common.serving` puts them together."""
