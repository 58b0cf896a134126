"""The bins that an observation covers, and how model spectra look through them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.interpolate import CubicSpline

from schemas.bands import BAND_WINDOWS_UM, EMISSION_ENERGY_EV
from schemas.grid import CENTRES
from schemas.validation import Record
from screen.spectra.profiles import DEFAULT_FWHM, profile_matrix
from screen.support.arrays import Array
from screen.support.quantities import magnitude

# The diagnostics paper's bins: 20 cm⁻¹ wide, from 20 µm to 2.75 µm.
BIN_WIDTH = 20.0
BIN_EDGES = np.arange(500.0, 3641.0, BIN_WIDTH)
BIN_CENTRES = BIN_EDGES[:-1] + BIN_WIDTH / 2
# Harmonic PAHs emit nothing here, while ices and CO do.
EMPTY_UM = (3.65, 5.4)
# Where PAH bands are weakest, in µm. The continuum is a spline through these, as is customary.
_ANCHORS_UM = (
    (2.95, 3.1),
    (3.55, 3.65),
    (5.4, 5.55),
    (5.75, 5.9),
    (6.65, 6.8),
    (9.15, 9.5),
    (10.0, 10.35),
    (14.5, 15.2),
    (18.2, 18.9),
    (19.2, 20.0),
)
_END_BINS = 3
_UNITS = {"energy": "eV", "shift": "1/cm", "fwhm": "1/cm", "redshift": "", "tau_silicate": ""}
_SUBSAMPLES = np.linspace(-0.4, 0.4, 5) * BIN_WIDTH


class Treatment(Record):
    """What is assumed about the source, and done to its spectrum. See docs/observations.md."""

    redshift: Annotated[float, Field(ge=-0.01, le=20)] = 0.0
    tau_silicate: Annotated[float, Field(ge=0, le=20)] = 0.0
    energy: Annotated[float, Field(ge=0.5, le=100)] = EMISSION_ENERGY_EV
    shift: Annotated[float, Field(ge=-200, le=200)] = -15.0
    fwhm: Annotated[float, Field(ge=1, le=300)] = DEFAULT_FWHM
    remove_continuum: bool = True
    remove_gas_lines: bool = True

    @classmethod
    def of(cls, **options: Any) -> "Treatment":
        """From a user's options, any of which may be a Quantity."""
        for name in options.keys() & _UNITS.keys():
            options[name] = magnitude(options[name], _UNITS[name], name, name == "energy")
        return cls.checked(options, "options")


@dataclass(frozen=True)
class Window:
    """Indices into BIN_CENTRES, ascending, and the instrument's FWHM at each, in cm⁻¹."""

    bins: tuple[int, ...]
    resolution: tuple[float, ...]

    @classmethod
    def between(cls, blue_um: float, red_um: float) -> "Window":
        """All bins in a range, at a resolution that broadens nothing."""
        microns = 1e4 / BIN_CENTRES
        inside = (
            (blue_um <= microns)
            & (microns <= red_um)
            & ((microns < EMPTY_UM[0]) | (microns > EMPTY_UM[1]))
        )
        return cls(tuple(np.flatnonzero(inside).tolist()), (0.0,) * inside.sum())

    @property
    def wavenumbers(self) -> Array:
        return BIN_CENTRES[list(self.bins)]

    @property
    def stretches(self) -> list[Array]:
        """The positions of each run of neighbouring bins."""
        return np.split(np.arange(len(self.bins)), np.flatnonzero(np.diff(self.bins) > 1) + 1)

    @property
    def ranges_um(self) -> list[list[float]]:
        ends = (
            self.wavenumbers[own[[-1, 0]]] + [BIN_WIDTH / 2, -BIN_WIDTH / 2]
            for own in self.stretches[::-1]
        )
        return [(1e4 / pair).round(2).tolist() for pair in ends]

    def band_masks(self) -> dict[str, Array]:
        """For each main band that is at least half covered, which bins lie in it."""
        masks = {}
        for band, (blue, red) in BAND_WINDOWS_UM.items():
            inside = (1e4 / red <= BIN_CENTRES) & (BIN_CENTRES <= 1e4 / blue)  # noqa: SIM300
            if 2 * inside[list(self.bins)].sum() >= inside.sum():
                masks[band] = inside[list(self.bins)]
        return masks

    @cached_property
    def baseline(self) -> Array:
        """Bins × bins: spectrum @ baseline is its continuum.

        Being linear, the same step can be applied to model spectra, so that whatever PAH
        emission it takes from the observation, it takes from them too.
        """
        microns = 1e4 / self.wavenumbers
        matrix = np.zeros((len(microns), len(microns)))
        for side in (microns < EMPTY_UM[0], microns > EMPTY_UM[1]):
            own = np.flatnonzero(side)[::-1]
            if len(own) == 1:
                matrix[own, own] = 1
            elif len(own):
                matrix[np.ix_(own, own)] = _spline_through_anchors(microns[own])
        return matrix

    def without_continuum(self, spectra: Array, treatment: Treatment) -> Array:
        return spectra - spectra @ self.baseline if treatment.remove_continuum else spectra

    def response(
        self, treatment: Treatment, shift: float | Array = 0.0, widening: float = 1.0
    ) -> Array:
        """Model bins × window bins: from emitted energies to what `prepare` gives."""
        fwhm = np.hypot(treatment.fwhm * widening, self.resolution).clip(min=BIN_WIDTH / 4)
        centres = CENTRES + treatment.shift + shift
        samples = [
            profile_matrix(centres, self.wavenumbers + offset, fwhm, "gaussian")
            for offset in _SUBSAMPLES
        ]
        matrix = self.without_continuum(np.mean(samples, axis=0), treatment)
        # Gaussian tails would otherwise make every product with this matrix slow and subnormal.
        return np.where(np.abs(matrix) > 1e-12, matrix, 0).astype(np.float32)


def _spline_through_anchors(microns: Array) -> Array:
    """Wavelengths ascend. An end of the range that has no anchor near it becomes one."""
    anchors = [
        inside
        for blue, red in _ANCHORS_UM
        if (inside := (blue <= microns) & (microns <= red)).any()
    ]
    positions = np.arange(len(microns))
    if not anchors or not anchors[0][:_END_BINS].any():
        anchors.insert(0, positions == 0)
    if len(anchors) < 2 or not anchors[-1][-1]:
        anchors.append(positions == (positions[-1] if not anchors[-1][-1] else 0))
    means = np.array([inside / inside.sum() for inside in anchors])
    places, first = np.unique(means @ np.log(microns), return_index=True)
    if len(places) < 2:
        return np.repeat(means[:1].T, len(microns), axis=1)
    return CubicSpline(places, means[first], bc_type="natural")(np.log(microns)).T
