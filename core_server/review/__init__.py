"""Quality review: replaying a result, then endorsing or rejecting it."""
