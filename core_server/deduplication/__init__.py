"""What a crawl is told of its target's earlier results, and for how long those must then be kept."""
