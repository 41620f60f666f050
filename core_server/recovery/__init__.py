"""What a restored database must do about all that happened after its backup."""
