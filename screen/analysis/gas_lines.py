"""A spectrum's own scatter, and removing the narrow lines of gas that stand above it."""

import numpy as np
from scipy import ndimage

from screen.support.arrays import Array

# Rest wavelengths, in µm, of the lines that are bright in star-forming regions and galaxies.
# Those on the very peak of a band (3.297 and 7.652) are left to the running median.
_RECOMBINATION_UM = (2.873, 3.039, 5.908, 7.460, 7.503, 12.372)
_H2_S1_TO_S7_UM = (17.035, 12.279, 9.665, 8.025, 6.910, 6.109, 5.511)
_FINE_STRUCTURE_UM = (6.985, 8.991, 10.511, 12.814, 14.322, 15.555, 17.936, 18.713)
_GAS_LINES_UM = _RECOMBINATION_UM + _H2_S1_TO_S7_UM + _FINE_STRUCTURE_UM
# As shares of the wavelength: half a line's width at most, and the running median's width,
# which lies between that of a line and that of the narrowest PAH band.
_LINE_HALF_WIDTH = 0.0035
_MEDIAN_WIDTH = 0.005
# Lines are resolved from bands if so many samples lie within this share.
_RESOLVED_SAMPLES = 9
_RESOLVED_WIDTH = 0.012
# Half the width of a line at a resolving power of 100, and the least height of a line.
_WIDE_LINE = 0.009
_LINE_CONTRAST = 0.2
_SIGMA_PER_DEVIATION = 1.4826
_MOST_PARTS = 8
_LEAST_SAMPLES = 60


def scatter(flux: Array) -> Array:
    """The noise along each pixel, from second differences, which smooth bands hardly touch."""
    n_parts = np.clip(flux.shape[1] // _LEAST_SAMPLES, 1, _MOST_PARTS)
    parts = np.array_split(flux, n_parts, axis=1)
    deviations = [np.median(np.abs(np.diff(part, 2, axis=1)), axis=1) for part in parts]
    noise = np.column_stack(deviations) * (_SIGMA_PER_DEVIATION / np.sqrt(6))
    return np.repeat(noise, [part.shape[1] for part in parts], axis=1)


def without_gas_lines(microns: Array, flux: Array, noise: Array) -> Array:
    steps = np.gradient(np.log(microns))
    cleaned = flux.copy()
    is_resolved = _RESOLVED_SAMPLES * np.median(steps) <= _RESOLVED_WIDTH
    size = max(int(_MEDIAN_WIDTH / np.median(steps)) | 1, _RESOLVED_SAMPLES)
    for line in _GAS_LINES_UM:
        narrowest = max(_LINE_HALF_WIDTH, 1.6 * np.interp(line, microns, steps))
        # A spectrum may be sampled far more finely than it is resolved.
        widest = narrowest if is_resolved else max(narrowest, _WIDE_LINE)
        for half_width in sorted({narrowest, widest}):
            first, end = np.searchsorted(microns, line * np.exp([-half_width, half_width]))
            if 1 < first < end < len(microns) - 1:
                _bridge_line(microns, cleaned, noise, slice(first, end))
    # Where lines are resolved from bands, any narrow peak is a line.
    for spectrum in cleaned if is_resolved else ():
        smooth = ndimage.median_filter(spectrum, size, mode="nearest")
        deviation = ndimage.median_filter(np.abs(spectrum - smooth), 5 * size, mode="mirror")
        is_line = spectrum > smooth + 4 * _SIGMA_PER_DEVIATION * deviation
        np.copyto(spectrum, smooth, where=is_line)
    return cleaned


def _bridge_line(microns: Array, flux: Array, noise: Array, span: slice) -> None:
    """Replace a line by a parabola through its neighbours, which follows a band's own peak."""
    steps = np.arange(max(2, (span.stop - span.start) // 2))
    around = np.append(span.start - 1 - steps, span.stop + steps).clip(0, len(microns) - 1)
    powers = np.vander(microns - microns[span.start], 3)
    bridge = flux[:, around] @ (powers[span] @ np.linalg.pinv(powers[around])).T
    threshold = np.maximum(4 * noise[:, span], _LINE_CONTRAST * np.abs(bridge))
    is_line = (flux[:, span] - bridge > threshold).any(axis=1)
    flux[is_line, span] = bridge[is_line]
