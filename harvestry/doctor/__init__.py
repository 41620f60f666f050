"""`harvestry doctor`. It only reads, and needs no service to be running."""
