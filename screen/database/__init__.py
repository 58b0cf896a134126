"""The database folder: writing it shard by shard, and selecting from it."""
