"""Users' conditions, sort keys and columns: parsed once, checked, and turned into Polars."""
