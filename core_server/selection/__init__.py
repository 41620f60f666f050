"""Deciding what is collected: the changes to a target that bear on its harvests."""
