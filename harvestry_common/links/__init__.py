"""Links in harvested documents: what the crawler follows is what replay rewrites."""


class PartlyRead(Exception):
    """Raised after the links that were found, when a limit or damage kept the rest from being read."""
