"""Small tools that know nothing of PAHs."""
