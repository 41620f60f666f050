"""Letters that ask for permission, and the templates that they are made from."""
