"""The two papers' experiments, as figures and tables, on any data."""
