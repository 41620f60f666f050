"""How every service is: for the status page, and for Prometheus."""
