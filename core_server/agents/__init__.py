"""The harvest agents that have registered, and their throughput."""
