"""Writing a selection of a database for other programs."""
