"""The lists that bind every harvest: do-not-harvest, slow-down and traps."""
