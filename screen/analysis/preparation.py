"""From an observation to binned fluxes in the rest frame, without gas lines."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from screen.analysis.bins import Bins
from screen.analysis.gas_lines import scatter, without_gas_lines
from screen.analysis.treatment import FULL_WINDOW_UM, Treatment
from screen.formats.observations.observation import Observation
from screen.support.arrays import Array

# Harmonic PAHs emit nothing here, while ices and CO do.
_EMPTY_UM = (3.7, 5.15)
_MIN_SAMPLES = 6
# A cube's pixel that lacks more of the wavelengths than this gets no answer.
_MAX_MISSING = 0.05
# Wavelengths count if this share of a cube's pixels has them, or the smaller share where that
# brings in another main band.
_MOST_PIXELS = 0.5
_FEW_PIXELS = 0.01
_VALUES_AT_ONCE = 1 << 19


@dataclass(frozen=True)
class Prepared:
    """`flux` and `errors` are pixels × bins, on the observation's scale, and NaN without data.

    `raw` is the mean flux of the pixels that have data, with its gas lines, at `wavelength`.
    """

    bins: Bins
    flux: Array
    errors: Array
    wavelength: Array
    raw: Array

    def mean(self) -> Prepared | None:
        """The mean spectrum of the pixels that have data."""
        usable = np.isfinite(self.flux).all(axis=1)
        if not usable.any():
            return None
        errors = np.sqrt((self.errors[usable] ** 2).sum(axis=0, keepdims=True)) / usable.sum()
        return replace(self, flux=self.flux[usable].mean(axis=0, keepdims=True), errors=errors)


def prepare(observation: Observation, treatment: Treatment) -> Prepared | None:
    """None if the observation covers none of the main PAH bands."""
    rest = observation.wavelength / treatment.stretching
    n_pixels = len(observation.flux)
    # A cube goes in parts, so that the work takes little memory beside it.
    step = max(1, _VALUES_AT_ONCE // len(rest))
    parts = [slice(first, first + step) for first in range(0, n_pixels, step)]
    coverage = np.sum([np.isfinite(observation.flux[part]).sum(axis=0) for part in parts], axis=0)
    choices = [
        choice
        for share in (_MOST_PIXELS, _FEW_PIXELS)
        if (choice := _binning(rest, coverage > share * coverage.max(), treatment))
    ]
    if not choices:
        return None
    inside, bins, means = max(choices, key=lambda choice: len(choice[1].bands))
    microns = rest[inside]
    flux, errors = np.empty((2, n_pixels, len(bins)))
    raw_sum = np.zeros(len(microns))
    for part in parts:
        raw = _without_dropouts(microns, observation.flux[part][:, inside])
        noise = scatter(raw)
        cleaned = without_gas_lines(microns, raw, noise) if treatment.remove_gas_lines else raw
        if observation.error is not None:
            # Pipelines often understate their errors, and leave some out.
            noise = np.fmax(noise, observation.error[part][:, inside])
        flux[part] = cleaned @ means
        errors[part] = np.sqrt(noise**2 @ means.power(2))
        raw_sum += np.nansum(raw, axis=0)
    n_usable = max(int(np.isfinite(flux).all(axis=1).sum()), 1)
    return Prepared(bins, flux, errors, microns, raw_sum / n_usable)


def _binning(
    microns: Array, is_covered: Array, treatment: Treatment
) -> tuple[Array, Bins, sparse.csr_array] | None:
    """The samples that are read, and their bins. In a MIRI cube, the bluest cover the least sky."""
    inside = is_covered & (microns > 0.9 * FULL_WINDOW_UM[0]) & (microns < 1.1 * FULL_WINDOW_UM[1])
    kept = microns[inside]

    def within(blue: float, red: float) -> Array:
        return (blue <= kept) & (kept <= red)

    is_used = within(*FULL_WINDOW_UM) & within(*treatment.window)
    for masked in (_EMPTY_UM, *treatment.mask):
        is_used &= ~within(*masked)
    if is_used.sum() < _MIN_SAMPLES:
        return None
    bins, means = Bins.of(kept, is_used)
    return (inside, bins, means) if bins.bands else None


def _without_dropouts(microns: Array, flux: Array) -> Array:
    """Bridge a cube's single bad values. A pixel with many stays NaN."""
    flux, is_bad = flux.copy(), ~np.isfinite(flux)
    for pixel in np.flatnonzero(is_bad.any(axis=1)):
        good = ~is_bad[pixel]
        flux[pixel] = (
            np.interp(microns, microns[good], flux[pixel, good])
            if good.mean() > 1 - _MAX_MISSING
            else np.nan
        )
    return flux
