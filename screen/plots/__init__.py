"""Figures. Each function returns a Matplotlib Figure, and none touches pyplot's state."""
