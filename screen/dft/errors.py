"""The failure of one calculation."""


class CalculationError(Exception):
    """A calculation that must not become a spectrum."""
