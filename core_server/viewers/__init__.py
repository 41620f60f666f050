"""Opening a result in viewers other than Harvestry's own replay."""
