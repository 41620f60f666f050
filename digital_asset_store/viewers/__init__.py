"""What other programs replay a result from: a CDX server with ranged WARC files, WACZ, and a proxy."""
