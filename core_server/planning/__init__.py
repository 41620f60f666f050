"""From schedules to harvests in the queue."""
