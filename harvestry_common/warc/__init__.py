"""Reading, checking and writing ARC and WARC files."""
