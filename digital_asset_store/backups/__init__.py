"""The store's side of a backup: holding removals, giving its files out, and taking them back."""
