"""The astronomical bands that the table measures."""

# Windows in µm. They are wide enough for scaled harmonic positions in every charge state.
BAND_WINDOWS_UM = {
    "3.3": (3.1, 3.5),
    "6.2": (6.0, 6.6),
    "7.7": (7.2, 8.2),
    "8.6": (8.2, 9.0),
    "11.2": (10.5, 11.7),
    "12.7": (12.2, 13.2),
}
EMISSION_ENERGY_EV = 6.0


def band_column(quantity: str, band: str) -> str:
    """A column name that SQL takes without quotes, such as emission_11_2."""
    return f"{quantity}_{band.replace('.', '_')}"
