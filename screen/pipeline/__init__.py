"""A job's three steps: workers survey a library, the driver plans shards, workers fill them."""
