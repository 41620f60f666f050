"""One action on many targets."""
