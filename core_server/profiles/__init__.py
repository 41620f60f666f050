"""Named harvest settings, with their versions."""
