"""Whether each band is there, judged against its own noise and without any fit of the whole."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from screen.analysis.bins import Bins
from screen.analysis.dust import CURVES, extinction
from screen.analysis.preparation import Prepared
from screen.spectra.profiles import FWHM_PER_SIGMA
from screen.support.arrays import Array

# In standard deviations.
CERTAIN = 5.0
# No shape of dust imitates these.
SHARP_BANDS = ("3.3", "6.2", "11.2")
# The peaks that are tried, from blue to red, and the FWHM, in µm.
_SHAPES = {
    "3.3": (3.23, 3.33, 0.05),
    "6.2": (6.15, 6.5, 0.18),
    "7.7": (7.5, 8.05, 0.45),
    "8.6": (8.45, 8.75, 0.26),
    "11.2": (10.9, 11.5, 0.24),
    "12.7": (12.5, 13.0, 0.32),
}
_N_TRIALS = 7
_WIDTHS_AROUND = 1.7
_LEAST_BINS = 8
# No spectrograph's response is flatter than this share of the flux.
_FLATNESS = 0.006
# Peak and FWHM in µm, and height, in a typical star-forming galaxy.
_USUAL_BANDS = (
    (3.29, 0.05, 0.3),
    (6.22, 0.18, 1.0),
    (7.68, 0.5, 1.2),
    (8.6, 0.3, 0.5),
    (11.26, 0.24, 1.0),
    (12.7, 0.4, 0.4),
)
_MOST_REDSHIFT = 1.6
_REDSHIFT_STEP = 0.002
# Bands move this much from one kind of source to another.
_REST_REDSHIFT = 0.007
# Structure that is wider than this share of the wavelength is taken for continuum.
_BAND_REACH = 0.025
_LEAST_BANDS_SEEN = 3
_LEAST_COSINE = 0.7
_LEAST_GAIN = 0.2


def significances(bins: Bins, flux: Array, errors: Array) -> dict[str, Array]:
    """For each band that is covered, and each pixel: its height over its standard deviation.

    The height is that of a Gaussian on a parabola, which takes up any smooth continuum. Under
    a broad band lie the extinction curves too, whose silicate feature has shoulders like it.
    """
    variances = errors**2 + (_FLATNESS * flux) ** 2
    found = {}
    for band in bins.bands:
        blue, red, fwhm = _SHAPES[band]
        peaks = np.linspace(blue, red, _N_TRIALS)
        curves = () if band in SHARP_BANDS else CURVES
        filters = [_height_filter(bins, peak, fwhm, curves) for peak in peaks]
        weights = np.column_stack(filters)
        found[band] = (flux @ weights / (np.sqrt(variances @ weights**2) + 1e-300)).max(axis=1)
    return found


def _height_filter(bins: Bins, peak: float, fwhm: float, curves: tuple[str, ...]) -> Array:
    """The weights on the bins that give the least-squares height."""
    blur = np.interp(peak, bins.microns, bins.resolution) * peak**2 / 1e4
    offsets = (bins.microns - peak) / np.hypot(fwhm, blur)
    near = np.abs(offsets) < _WIDTHS_AROUND
    weights = np.zeros(len(bins))
    if near.sum() >= _LEAST_BINS and offsets[near].min() < -0.6 < 0.6 < offsets[near].max():
        gaussian = np.exp(-0.5 * (offsets[near] * FWHM_PER_SIGMA) ** 2)
        dust = (extinction(bins.microns[near], curve) for curve in curves)
        shapes = np.column_stack([gaussian, np.vander(offsets[near], 3), *dust])
        weights[near] = np.linalg.pinv(shapes, 1e-6)[0]
    return weights


def missed_redshift(prepared: Prepared) -> float | None:
    """The redshift, if the usual bands match the spectrum far better there than at rest."""
    microns = prepared.bins.microns
    redshifts = np.expm1(np.arange(0, np.log1p(_MOST_REDSHIFT), _REDSHIFT_STEP))
    rest = microns / (1 + redshifts[:, None])
    profiles = [
        height / (1 + ((rest - peak) / (fwhm / 2)) ** 2) for peak, fwhm, height in _USUAL_BANDS
    ]
    offsets = np.log(microns[:, None] / microns) / _BAND_REACH
    near = np.exp(-0.5 * offsets**2)
    sharpened = np.eye(len(microns)) - near / near.sum(axis=0)
    # In proportion to the flux, so that a steep continuum's red end does not decide.
    flux = prepared.flux[0]
    level = np.abs(flux) @ (near / near.sum(axis=0)) + np.median(np.abs(flux)) + 1e-300
    observed = flux @ sharpened / level
    expected = sum(profiles) @ sharpened
    lengths = np.linalg.norm(expected, axis=1) * np.linalg.norm(observed) + 1e-300
    n_seen = sum((rest[:, 0] < peak) & (peak < rest[:, -1]) for peak, _, _ in _USUAL_BANDS)
    cosines = expected @ observed / lengths * (n_seen >= _LEAST_BANDS_SEEN)
    best = cosines.argmax()
    at_rest = cosines[redshifts < _REST_REDSHIFT].max()
    is_clear = cosines[best] > max(_LEAST_COSINE, at_rest + _LEAST_GAIN)
    return float(redshifts[best]) if is_clear else None


def has_sharp_band(heights: Mapping[str, Any]) -> Array:
    """For each pixel, from its significances. Broad bands count only if no sharp one is covered."""
    sharp = [values for band, values in heights.items() if band in SHARP_BANDS]
    return np.max(sharp or list(heights.values()), axis=0) > CERTAIN
