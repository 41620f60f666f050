"""The harvest agent: runs harvests, indexes their files and delivers them to the store."""
