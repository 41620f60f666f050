"""When targets and groups are to be harvested."""
