"""The explorer: one web page over a database. `static/` is the page, with no build step."""
