"""The digital asset store: keeps results, replays them and deposits them in an archive."""
