"""Skeletons, with their descriptors, fingerprints and geometries."""
