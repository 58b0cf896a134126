"""The bins in which an observation is fitted. They are as fine as the instrument, up to a limit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage, sparse

from schemas.bands import BAND_WINDOWS_UM
from screen.support.arrays import Array

# The narrowest bin, as a share of its wavelength. Four of them lie between 11.0 and 11.2 µm.
FINEST = 1 / 200
# A step this many times its neighbours', and wider than a band, is a gap.
_GAP_STEPS = 5.0
_GAP_WAVENUMBERS = 30.0
_LONGEST_STEP = 0.06
# A band is measured if the bins hold this much of its window.
_LEAST_COVERAGE = 0.7


@dataclass(frozen=True)
class Bins:
    """In order of rest wavelength. All are in cm⁻¹, and `resolution` is the instrument's FWHM."""

    centres: Array
    widths: Array
    resolution: Array

    @classmethod
    def of(cls, microns: Array, is_used: Array) -> tuple[Bins, sparse.csr_array]:
        """For ascending samples. The matrix is samples × bins, and gives each bin's mean.

        A sample is in one bin at most. Gaps are left out, and never filled.
        """
        wavenumbers = 1e4 / microns
        steps = -np.diff(wavenumbers)
        typical = ndimage.percentile_filter(steps, 70, size=15, mode="mirror")
        is_gap = steps > np.maximum(_GAP_STEPS * typical, _GAP_WAVENUMBERS)
        is_gap |= steps > _LONGEST_STEP * wavenumbers[1:]
        halves = np.pad(np.where(is_gap, typical, steps) / 2, 1, "edge")
        spans = halves[1:] + halves[:-1]
        follows = np.append(False, is_used[:-1] & ~is_gap)
        used = np.flatnonzero(is_used)
        is_first = np.zeros(len(used), bool)
        lacking = 0.0
        for place, sample in enumerate(used.tolist()):
            if lacking < spans[sample] / 2 or not follows[sample]:
                is_first[place] = True
                lacking = FINEST * wavenumbers[sample]
            lacking -= spans[sample]
        bin_of = is_first.cumsum() - 1
        widths = np.bincount(bin_of, spans[used])
        shape = (len(microns), len(widths))
        means = sparse.csr_array((spans[used] / widths[bin_of], (used, bin_of)), shape)
        # Spectrographs sample their resolution about twice.
        resolution = 2 * np.append(typical, typical[-1])
        return cls(wavenumbers @ means, widths, resolution @ means), means

    def __len__(self) -> int:
        return len(self.centres)

    @cached_property
    def microns(self) -> Array:
        return 1e4 / self.centres

    def within(self, blue_um: float, red_um: float) -> Array:
        return (blue_um <= self.microns) & (self.microns <= red_um)

    @property
    def stretches(self) -> list[Array]:
        """The positions of each run of neighbouring bins."""
        is_apart = -np.diff(self.centres) > 0.8 * (self.widths[1:] + self.widths[:-1])
        return np.split(np.arange(len(self)), np.flatnonzero(is_apart) + 1)

    @property
    def ranges_um(self) -> list[list[float]]:
        ends = (own[[0, -1]] for own in self.stretches)
        halves = np.array([0.5, -0.5])
        return [(1e4 / (self.centres[e] + halves * self.widths[e])).round(2).tolist() for e in ends]

    @cached_property
    def bands(self) -> dict[str, Array]:
        """For each main band that is covered: the weights, in cm⁻¹, that integrate over it."""
        weights = {}
        for band, (blue, red) in BAND_WINDOWS_UM.items():
            low, high = 1e4 / red, 1e4 / blue
            upper, lower = ((self.centres + h * self.widths).clip(low, high) for h in (0.5, -0.5))
            covered = upper - lower
            if covered.sum() >= _LEAST_COVERAGE * (high - low):
                weights[band] = _bridged(covered, upper, lower)
        return weights


def _bridged(covered: Array, upper: Array, lower: Array) -> Array:
    """A hole within a band, such as a masked line, is shared between the two bins beside it."""
    own = np.flatnonzero(covered)
    holes = np.pad(lower[own[:-1]] - upper[own[1:]], 1)
    weights = covered.copy()
    weights[own] += (holes[1:] + holes[:-1]) / 2
    return weights
