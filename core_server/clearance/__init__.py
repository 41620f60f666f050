"""What a permission means for targets and harvests: linking, deciding, lapsing and holding."""
