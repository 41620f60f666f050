"""What a crawl is told of a target's earlier harvests: their payloads, their captures, and what they owe."""
