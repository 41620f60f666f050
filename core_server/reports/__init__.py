"""Reports, each declared once for the page, print, files and mail."""
