"""The Ray layer: starting or joining a cluster, and thin actors that call `screen`."""
