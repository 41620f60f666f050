"""What each page of a result needs and lacks, and whether it is the page that was asked for."""
