"""Reading size and charge from an emission spectrum."""
