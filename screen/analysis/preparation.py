"""From an observation to its PAH bands: rest frame, extinction, gas lines, bins, continuum."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, sparse

from screen.analysis.window import BIN_CENTRES, BIN_EDGES, Treatment, Window
from screen.formats.observations.observation import Observation
from screen.support.arrays import Array

# Rest wavelengths, in µm, of the lines that are bright in star-forming regions and galaxies.
# Those on the very peak of a band (3.297 and 7.652) are left to the running median.
_RECOMBINATION_UM = (2.873, 3.039, 5.908, 7.460, 7.503, 12.372)
_H2_S1_TO_S7_UM = (17.035, 12.279, 9.665, 8.025, 6.910, 6.109, 5.511)
_FINE_STRUCTURE_UM = (6.985, 8.991, 10.511, 12.814, 14.322, 15.555, 17.936, 18.713)
_GAS_LINES_UM = _RECOMBINATION_UM + _H2_S1_TO_S7_UM + _FINE_STRUCTURE_UM
# As shares of the wavelength: half a line's width at most, and the running median's width,
# which lies between that of a line and that of the narrowest PAH band.
_LINE_HALF_WIDTH = 0.002
_MEDIAN_WIDTH = 0.012
# Half the width of a line at a resolving power of 100, and the least height of a line.
_WIDE_LINE = 0.009
_LINE_CONTRAST = 0.2
_RESOLVED_SAMPLES = 9
_SIGMA_PER_DEVIATION = 1.4826
# A step this many times its neighbours', and wider than a bin or two, is a gap.
_GAP_STEPS = 5.0
_GAP_WAVENUMBERS = 30.0
_LONGEST_STEP = 0.06
_MIN_BINS = 6
# A cube's pixel that lacks more of the wavelengths than this gets no answer.
_MAX_MISSING = 0.05
# Wavelengths count if this share of a cube's pixels has them, or the smaller share where that
# brings in another main band.
_MOST_PIXELS = 0.5
_FEW_PIXELS = 0.01
_VALUES_AT_ONCE = 1 << 19


@dataclass(frozen=True)
class Prepared:
    """`bands`, `errors` and `continuum` are pixels × window bins. Pixels without data are NaN.

    `raw` and `cleaned` are the flux before and after gas lines are removed, at `wavelength`. They
    have one row: the mean of the pixels that have data.
    """

    window: Window
    bands: Array
    errors: Array
    continuum: Array
    wavelength: Array
    raw: Array
    cleaned: Array

    def mean(self) -> "Prepared | None":
        """The mean spectrum of the pixels that have data."""
        usable = np.isfinite(self.bands).all(axis=1)
        if not usable.any():
            return None
        bands = self.bands[usable].mean(axis=0, keepdims=True)
        continuum = self.continuum[usable].mean(axis=0, keepdims=True)
        errors = np.sqrt((self.errors[usable] ** 2).sum(axis=0, keepdims=True)) / usable.sum()
        return replace(self, bands=bands, errors=errors, continuum=continuum)


def prepare(observation: Observation, treatment: Treatment) -> Prepared | None:
    """None if the observation covers none of the main PAH bands."""
    rest = observation.wavelength / (1 + treatment.redshift)
    n_pixels = len(observation.flux)
    # A cube goes in parts, so that the work takes little memory beside it.
    step = max(1, _VALUES_AT_ONCE // len(rest))
    parts = [slice(first, first + step) for first in range(0, n_pixels, step)]
    coverage = np.sum([np.isfinite(observation.flux[part]).sum(axis=0) for part in parts], axis=0)
    inside, window = _choose_wavelengths(rest, coverage)
    if window is None:
        return None
    microns = rest[inside]
    unscreened = _dust_correction(microns, treatment.tau_silicate)
    weights = _bin_weights(1e4 / microns, window)
    binned, errors = np.empty((2, n_pixels, len(window.bins)))
    raw_sum, cleaned_sum = np.zeros((2, 1, len(microns)))
    for part in parts:
        raw = _without_dropouts(microns, observation.flux[part][:, inside]) * unscreened
        stated = (
            None if observation.error is None else observation.error[part][:, inside] * unscreened
        )
        cleaned = _without_gas_lines(microns, raw) if treatment.remove_gas_lines else raw
        binned[part] = cleaned @ weights
        errors[part] = np.sqrt(_noise(raw, stated) ** 2 @ weights.power(2))
        raw_sum += np.nansum(raw, axis=0)
        cleaned_sum += np.nansum(cleaned, axis=0)
    bands = window.without_continuum(binned, treatment)
    n_usable = max(np.isfinite(binned).all(axis=1).sum(), 1)
    return Prepared(
        window, bands, errors, binned - bands, microns, raw_sum / n_usable, cleaned_sum / n_usable
    )


def _choose_wavelengths(microns: Array, coverage: Array) -> tuple[Array, Window | None]:
    """`coverage` counts each wavelength's pixels. In a MIRI cube, the bluest have the fewest."""
    choices = []
    for share in (_MOST_PIXELS, _FEW_PIXELS):
        inside = (microns > 2.5) & (microns < 22) & (coverage > share * coverage.max())
        window = _covered_window(1e4 / microns[inside][::-1]) if inside.sum() > 2 else None
        n_bands = len(window.band_masks()) if window and len(window.bins) >= _MIN_BINS else 0
        choices.append((n_bands, inside, window if n_bands else None))
    return max(choices, key=lambda choice: choice[0])[1:]


def _noise(flux: Array, stated: Array | None) -> Array:
    """The stated errors, or where there are none, the spectrum's own scatter."""
    if stated is None:
        return _scatter(flux)
    is_stated = np.isfinite(stated) & (stated > 0)
    typical = np.median(np.where(is_stated, stated, 0), axis=1, keepdims=True)
    return np.where(is_stated, stated, np.maximum(_scatter(flux), typical))


def _dust_correction(microns: Array, tau_silicate: float) -> Array:
    """The factor that undoes a screen with the Milky Way's mean extinction curve.

    That is Gordon and others' (2023, ApJ 950, 86), scaled to this optical depth at 9.7 µm.
    """
    if not tau_silicate:
        return np.ones_like(microns)
    from astropy import units
    from dust_extinction.parameter_averages import G23

    curve = G23(Rv=3.1)
    return np.exp(tau_silicate * curve(microns * units.um) / curve(9.7 * units.um))


def _covered_window(wavenumbers: Array) -> Window:
    """The bins that lie between samples with no gap. Gaps are left out, never filled."""
    steps = np.diff(wavenumbers)
    typical = ndimage.percentile_filter(steps, 70, size=15, mode="mirror")
    is_gap = (steps > np.maximum(_GAP_STEPS * typical, _GAP_WAVENUMBERS)) | (
        steps > _LONGEST_STEP * wavenumbers[1:]
    )
    covered = np.interp(BIN_EDGES, wavenumbers, np.append(0, np.cumsum(steps * ~is_gap)))
    bins = np.intersect1d(
        np.flatnonzero(np.diff(covered) > 0.9 * np.diff(BIN_EDGES)), Window.between(2.75, 20).bins
    )
    # Spectrographs sample their resolution about twice. Rounding lets similar files share a cache.
    resolution = 2 * np.interp(BIN_CENTRES[bins], wavenumbers[1:], typical)
    return Window(tuple(bins.tolist()), tuple((np.round(resolution / 10) * 10).tolist()))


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


def _scatter(flux: Array) -> Array:
    """Each pixel's noise, from second differences, which smooth bands hardly touch."""
    deviation = np.median(np.abs(np.diff(flux, 2, axis=1)), axis=1, keepdims=True)
    return np.broadcast_to(_SIGMA_PER_DEVIATION * deviation / np.sqrt(6), flux.shape)


def _without_gas_lines(microns: Array, flux: Array) -> Array:
    steps = np.gradient(np.log(microns))
    cleaned = flux.copy()
    noise = _scatter(flux)
    # Where lines are resolved from bands, any narrow peak is a line.
    size = int(_MEDIAN_WIDTH / np.median(steps)) | 1
    if size >= _RESOLVED_SAMPLES:
        for spectrum in cleaned:
            smooth = ndimage.median_filter(spectrum, size, mode="nearest")
            scatter = _SIGMA_PER_DEVIATION * ndimage.median_filter(
                np.abs(spectrum - smooth), 5 * size, mode="mirror"
            )
            np.copyto(spectrum, smooth, where=spectrum > smooth + 4 * scatter)
    for line in _GAS_LINES_UM:
        narrowest = max(_LINE_HALF_WIDTH, 1.6 * np.interp(line, microns, steps))
        # A spectrum may be sampled far more finely than it is resolved.
        for half_width in sorted(
            {narrowest, narrowest if size >= _RESOLVED_SAMPLES else max(narrowest, _WIDE_LINE)}
        ):
            first, end = np.searchsorted(microns, line * np.exp([-half_width, half_width]))
            if 1 < first < end < len(microns) - 1:
                _bridge_line(microns, cleaned, noise, slice(first, end))
    return cleaned


def _bridge_line(microns: Array, flux: Array, noise: Array, span: slice) -> None:
    """Replace a line by a parabola through its neighbours, which follows a band's own peak."""
    around = np.array([span.start - 2, span.start - 1, span.stop, span.stop + 1])
    powers = np.vander(microns - microns[span.start], 3)
    bridge = flux[:, around] @ (powers[span] @ np.linalg.pinv(powers[around])).T
    threshold = np.maximum(4 * noise[:, span], _LINE_CONTRAST * np.abs(bridge))
    is_line = (flux[:, span] - bridge > threshold).any(axis=1)
    flux[is_line, span] = bridge[is_line]


def _bin_weights(wavenumbers: Array, window: Window) -> sparse.csr_array:
    """Samples × bins: the mean over each bin of the line through the samples, which descend."""
    ascending = wavenumbers[::-1]
    n_samples = len(wavenumbers)
    cuts = np.unique(np.append(ascending, BIN_EDGES.clip(ascending[0], ascending[-1])))
    middles = (cuts[1:] + cuts[:-1]) / 2
    lengths = np.diff(cuts)
    left = (np.searchsorted(ascending, middles) - 1).clip(0, n_samples - 2)
    share = (middles - ascending[left]) / (ascending[left + 1] - ascending[left])
    samples = n_samples - 1 - np.append(left, left + 1)
    bins = np.tile(np.searchsorted(BIN_EDGES, middles), 2)
    values = np.append(lengths * (1 - share), lengths * share)
    weights = sparse.csc_array((values, (samples, bins)), (n_samples, len(BIN_EDGES) + 1))[
        :, np.add(window.bins, 1)
    ]
    return sparse.csr_array(weights / weights.sum(axis=0))
