"""The outbox. A message is a row, and a step that sends it."""
