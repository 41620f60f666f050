"""Harvest authorisations: who has allowed what to be collected."""
