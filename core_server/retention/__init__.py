"""Purging files once their time is up. Records and figures stay."""
