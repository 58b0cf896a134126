"""The database folder: writing it shard by shard, reading it, and searching it."""
