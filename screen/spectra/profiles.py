"""Line profiles: from lines or bins to a continuous spectrum."""

from typing import Literal

import numpy as np

from schemas.errors import InputError
from screen.support.arrays import Array

Profile = Literal["lorentzian", "gaussian", "drude"]
FWHM_PER_SIGMA = 2 * np.sqrt(2 * np.log(2))
DEFAULT_FWHM = 15.0


def profile_matrix(
    centres: Array,
    grid: Array,
    fwhm: float | Array = DEFAULT_FWHM,
    profile: Profile = "lorentzian",
    shift: float = 0.0,
) -> Array:
    """Lines × grid: each line's unit-area profile, per cm⁻¹. All arguments are in cm⁻¹."""
    if not (np.all(np.isfinite(fwhm)) and np.all(np.greater(fwhm, 0)) and np.isfinite(shift)):
        raise InputError("the FWHM must be positive, and the shift a number")
    shifted = np.asarray(centres, float)[:, None] + shift
    if profile == "gaussian":
        sigma = fwhm / FWHM_PER_SIGMA
        return np.exp(-0.5 * ((grid - shifted) / sigma) ** 2) / (sigma * np.sqrt(2 * np.pi))
    if profile == "lorentzian":
        return fwhm / (2 * np.pi) / ((grid - shifted) ** 2 + (fwhm / 2) ** 2)
    if profile == "drude":
        return 2 / np.pi * fwhm / ((grid - shifted**2 / grid) ** 2 + fwhm**2)
    raise InputError(f"the profile must be lorentzian, gaussian or drude, not {profile}")
