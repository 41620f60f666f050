"""What each result holds, by host and format. These figures outlive its files."""
