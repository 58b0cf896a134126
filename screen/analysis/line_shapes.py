"""How a library's lines look in an observation's bins."""

import numpy as np

from screen.analysis.bins import Bins
from screen.analysis.library import FINE_CENTRES
from screen.analysis.treatment import Treatment
from screen.spectra.profiles import profile_matrix
from screen.support.arrays import Array

# A line's width as a share of its wavenumber, and the share of its profile that has wings.
LINE_SHAPES = ((0.009, 0.15), (0.007, 0.0), (0.012, 0.3), (0.007, 0.8))
# Peaks and widths of the 3.3 µm band, in cm⁻¹. The model gives only its strength.
_STRETCH_PEAKS = np.arange(3010.0, 3100.0, 4.0)
_STRETCH_WIDTHS = (15.0, 25.0, 35.0, 50.0, 70.0)


def line_response(bins: Bins, treatment: Treatment, flux: Array, line_shape: int = 0) -> Array:
    """A library's columns × bins. `flux` is a spectrum that shows the shape of the 3.3 µm band."""
    width, wings = LINE_SHAPES[line_shape]
    intrinsic = treatment.fwhm or width * bins.centres
    # A bin blurs as a Gaussian of 0.68 times its width does.
    fwhm = np.sqrt(intrinsic**2 + bins.resolution**2 + (0.68 * bins.widths) ** 2)
    core, tail = (
        profile_matrix(FINE_CENTRES, bins.centres, fwhm, profile, treatment.shift)
        for profile in ("gaussian", "drude")
    )
    stretch = _stretch_profile(bins, flux) * treatment.stretch_scale
    response = np.vstack([core + wings * (tail - core), stretch])
    # Gaussian tails would otherwise make every product with this matrix slow and subnormal.
    return np.where(response > 1e-12, response, 0).astype(np.float32)


def _stretch_profile(bins: Bins, flux: Array) -> Array:
    """Of unit area, and shaped as the observed band is.

    Harmonic stretches lie in the wrong place, and a fit would choose charges to mend that.
    """
    near = bins.within(3.12, 3.37)
    if near.sum() < 4:
        return np.zeros(len(bins))
    widths = (np.hypot(width, bins.resolution) for width in _STRETCH_WIDTHS)
    profiles = np.vstack([profile_matrix(_STRETCH_PEAKS, bins.centres, w, "drude") for w in widths])
    slope = np.linalg.qr(np.vander(bins.microns[near], 2))[0]
    curved = profiles[:, near] - profiles[:, near] @ slope @ slope.T
    return profiles[np.argmax(curved @ flux[near] / np.linalg.norm(curved, axis=1))]
