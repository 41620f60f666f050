"""Loading pages in Chromium, which reaches nothing but what the bridge hands it."""
