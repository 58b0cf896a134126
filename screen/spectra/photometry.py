"""The transmission curves of JWST's filters, as astro-sedpy keeps them."""

import re
from collections.abc import Sequence

import numpy as np

from schemas.errors import InputError
from schemas.validation import suggestion
from screen.support.arrays import Array

# The model has no emission outside these rest wavenumbers, in cm⁻¹.
GRID = np.arange(50.0, 3801.0, 2.0)
# A filter is answered if this much of it lies on the grid.
_LEAST_COVERAGE = 0.99


def filter_weights(names: Sequence[str] | None, redshift: float) -> dict[str, Array]:
    """On GRID: the weights that give each filter's mean of a flux per frequency.

    A detector counts photons, so the mean is over the logarithm of the frequency. Without `names`,
    all of NIRCam's and MIRI's filters are given that lie on the grid at this redshift.
    """
    from sedpy import observate

    if not 0 <= redshift <= 20:
        raise InputError("the redshift must be from 0 to 20")
    found = (
        re.fullmatch(r"jwst_(f\d+[mw]2?)", each) for each in observate.list_available_filters()
    )
    known = sorted(
        (each[1] for each in found if each), key=lambda name: int(re.split(r"\D", name)[1])
    )
    weights = {}
    for name in known if names is None else map(str.lower, names):
        if name not in known:
            raise InputError(
                f"there is no filter {name!r}{suggestion(name, known)}: "
                f"choose from {', '.join(known).upper()}"
            )
        curve = observate.Filter(f"jwst_{name}")
        wavenumbers = (1 + redshift) * 1e8 / curve.wavelength[::-1]
        response = curve.transmission[::-1] / wavenumbers
        sampled = np.interp(GRID, wavenumbers, response, left=0, right=0)
        if np.trapezoid(sampled, GRID) > _LEAST_COVERAGE * np.trapezoid(response, wavenumbers):
            weights[name.upper()] = sampled / sampled.sum()
        elif names is not None:
            raise InputError(
                f"at redshift {redshift:g}, {name.upper()} sees rest wavelengths below 2.63 µm, "
                "where the model has no emission"
            )
    if not weights:
        raise InputError(f"at redshift {redshift:g}, no filter sees the PAH bands")
    return weights
