"""The `Exploring` part of the contract: lists, totals and trees of a result's URLs."""
