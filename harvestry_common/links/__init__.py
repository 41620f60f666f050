"""Links in HTML and CSS: what the crawler follows is what replay rewrites."""
