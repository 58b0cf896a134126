"""The numbers that an estimate gives for each spectrum, as a report and a cube's maps need them."""

from typing import Any, NamedTuple

import numpy as np

from schemas.bands import band_column
from schemas.limits import SIZE_CLASS_NAMES
from screen.analysis.detection import significances
from screen.analysis.draws import Draws
from screen.analysis.estimate import Estimate, interval, residuals
from screen.analysis.quantities import QUANTITIES
from screen.support.arrays import Array

RATIOS = ("6.2/7.7", "6.2/11.2", "7.7/11.2", "8.6/11.2", "12.7/11.2", "11.2/7.7", "11.2/3.3")
DEPTH = "tau_silicate"
# A fit is poor if more than this share of the bands is left, beyond what noise explains.
_POOR_RESIDUAL = 0.25
# Or if this much is left, whatever the noise.
_NOISY_RESIDUAL = 0.45
# A quantity is not constrained if its interval is this much of what it is without data.
_LOOSEST = 0.7
# The same for the mean size, before its margin.
_LOOSEST_SIZE = 0.85
_NEAR_END = 1.3
_SMALLEST_PAH = 10
# Real molecules differ from the library's in ways that no draw imitates. These margins, added in
# quadrature, make nine intervals in ten hold the truth for mixtures of DFT spectra of folds 2 to 4.
_MARGINS = dict.fromkeys(SIZE_CLASS_NAMES, 0.4) | {"anion": 0.1, "cation": 0.22, "dication": 0.13}
_MARGINS |= dict.fromkeys(("ionised_share", "neutral"), 0.24)
# In the logarithm.
_SIZE_MARGIN = 0.6
_DEPTH_MARGIN = 0.9
_SIGMAS_IN_MARGIN = 1.645
# A band is detected if both its height and its flux are so many times their errors.
_LEAST_SIGMAS = 3.0


class Measure(NamedTuple):
    """One entry a spectrum. `value` is NaN where it is not to be quoted, and the others stay."""

    value: Array
    error: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, by_draw: Array) -> Measure:
        return cls(by_draw.mean(axis=-1), by_draw.std(axis=-1, ddof=1), *interval(by_draw).T)

    def where(self, is_known: Array) -> Measure:
        return self._replace(value=np.where(is_known, self.value, np.nan))

    def widened(self, margin: float, most: float = np.inf) -> Measure:
        """For a quantity that lies between 0 and `most`."""
        value = self.value
        low = (value - np.hypot(self.low - value, margin)).clip(0)
        high = (value + np.hypot(self.high - value, margin)).clip(max=most)
        return Measure(value, np.hypot(self.error, margin / _SIGMAS_IN_MARGIN), low, high)


class Measures(NamedTuple):
    """`quantities` and DEPTH come from the mixture. `fluxes` and `ratios` need only the continuum.

    `fluxes` has `flux_BAND` as observed, and `corrected_flux_BAND` without extinction.
    """

    quantities: dict[str, Measure]
    fluxes: dict[str, Measure]
    ratios: dict[str, Measure]
    detected: dict[str, Array]
    residual: Array
    is_poor: Array


def _share(name: str, by_draw: Array, guesses: Array) -> Measure:
    found = Measure.of(by_draw).widened(_MARGINS[name], most=1)
    return found.where(found.high - found.low < _LOOSEST * np.ptp(interval(guesses)))


def _mean_size(by_draw: Array, guesses: Array, sizes: Array) -> Measure:
    """At the end of the library's `sizes`, the source may as well lie beyond it."""
    narrow = Measure.of(np.log(by_draw))
    wide = narrow.widened(_SIZE_MARGIN)
    is_at_start = narrow.low < np.log(sizes.min() * _NEAR_END)
    is_at_end = narrow.high > np.log(sizes.max() / _NEAR_END)
    value = by_draw.mean(axis=-1)
    low = np.where(is_at_start, min(_SMALLEST_PAH, sizes.min()), np.exp(wide.low))
    is_narrowed = narrow.high - narrow.low < _LOOSEST_SIZE * np.ptp(interval(np.log(guesses)))
    found = Measure(value, value * wide.error, low, np.exp(wide.high))
    return found.where(is_narrowed & ~is_at_start & ~is_at_end)


def _quantities(draws: Draws, by_draw: Array, has_stretch: Any) -> dict[str, Measure]:
    """Size shows in how hot the molecules get, and so only with the 3.3 µm band."""
    quantities = {}
    for index in np.flatnonzero(draws.can_vary):
        name = QUANTITIES[index]
        values, guesses = by_draw[:, index], draws.guesses[:, index]
        if name == "mean_carbons":
            found = _mean_size(values, guesses, draws.library.column("n_carbon"))
        else:
            found = _share(name, values, guesses)
        is_of_size = name in (*SIZE_CLASS_NAMES, "mean_carbons")
        quantities[name] = found.where(has_stretch) if is_of_size else found
    return quantities


def measure(draws: Draws, found: Estimate, noise: Array, scales: Array) -> Measures:
    """`scales` turns each spectrum's sums over wavenumbers into a power."""
    residual, unexplained = residuals(draws.bins, found, noise)
    is_poor = (unexplained > _POOR_RESIDUAL) | (residual > _NOISY_RESIDUAL)
    bands = list(draws.bins.bands)
    fluxes = {
        band_column(name, band): Measure.of(values[:, index] * scales[:, None])
        for name, values in (("flux", found.fluxes), ("corrected_flux", found.corrected))
        for index, band in enumerate(bands)
    }
    heights = significances(draws.bins, found.flux, noise)
    stands_out = found.fluxes.mean(axis=-1) > _LEAST_SIGMAS * found.fluxes.std(axis=-1)
    detected = {
        band: (heights[band] > _LEAST_SIGMAS) & stands_out[:, index]
        for index, band in enumerate(bands)
    }
    corrected = dict(zip(bands, found.corrected.swapaxes(0, 1), strict=True))
    pairs = {name: name.split("/") for name in RATIOS}
    ratios = {
        name: Measure.of(corrected[top] / corrected[below]).where(detected[top] & detected[below])
        for name, (top, below) in pairs.items()
        if top in bands and below in bands
    }
    of_good_fits = np.where(is_poor[:, None, None], np.nan, found.quantities)
    quantities = _quantities(draws, of_good_fits, detected.get("3.3", np.False_))
    depths = np.where(is_poor[:, None], np.nan, found.depths)
    is_given = draws.treatment.tau_silicate is not None
    quantities[DEPTH] = Measure.of(depths).widened(0 if is_given else _DEPTH_MARGIN)
    return Measures(quantities, fluxes, ratios, detected, residual, is_poor)
