"""What a fit does first: read a source, and see whether it has enough PAH bands."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from schemas.errors import InputError, refuse_options
from screen.analysis.detection import CERTAIN, missed_redshift, significances
from screen.analysis.preparation import Prepared, prepare
from screen.analysis.treatment import Treatment
from screen.formats.observations.observation import Observation
from screen.formats.observations.reading import READING_OPTIONS, read_observation
from screen.support.arrays import Array

NO_BANDS_IN_RANGE = "no PAH bands in range"
NO_BANDS_DETECTED = "no PAH bands detected"
TOO_NARROW = "the window is too narrow: it needs the 6.2 or 7.7 µm band, and the 11.2 µm band"
_HERTZ_PER_WAVENUMBER = 2.99792458e10


@dataclass(frozen=True)
class Source:
    """`whole` is the spectrum, or a cube's mean one. `pixels` is there only for a cube."""

    observation: Observation
    treatment: Treatment
    whole: Prepared | None
    pixels: Prepared | None

    @classmethod
    def read(cls, spectrum: Any, options: dict[str, Any], absorption_too: bool = False) -> Source:
        """`options` are those of `read_observation`, and of `Treatment.of`."""
        reading = {name: value for name, value in options.items() if name in READING_OPTIONS}
        assumed = {name: value for name, value in options.items() if name not in reading}
        treatment = Treatment.of(**assumed)
        observation = read_observation(spectrum, **reading)
        if observation.is_absorption and absorption_too:
            refuse_options("has no effect on an absorption spectrum", **assumed)
            return cls(observation, treatment, None, None)
        if observation.is_absorption:
            raise InputError(
                "this is an absorption spectrum in km/mol, and "
                "emission is needed: see export --field"
            )
        if observation.shape is None:
            return cls(observation, treatment, prepare(observation, treatment), None)
        pixels = prepare(observation, treatment)
        return cls(observation, treatment, pixels and pixels.mean(), pixels)

    @cached_property
    def significances(self) -> dict[str, float]:
        """Of each band that is covered, in standard deviations."""
        found = self.whole and significances(self.whole.bins, self.whole.flux, self.whole.errors)
        return {band: float(values[0]) for band, values in (found or {}).items()}

    @cached_property
    def problem(self) -> str | None:
        """Why nothing can be fitted."""
        if self.whole is None:
            return NO_BANDS_IN_RANGE
        if self.treatment.redshift is None and (redshift := missed_redshift(self.whole)):
            return f"the bands lie at a redshift of about {redshift:.2g}: give --redshift"
        return None if max(self.significances.values()) > CERTAIN else NO_BANDS_DETECTED

    @property
    def is_too_narrow(self) -> bool:
        """Charge and size show only in the ratios of C–C to C–H bands."""
        covered = self.significances.keys()
        return not ("11.2" in covered and covered & {"6.2", "7.7"})

    @property
    def flux_scale(self) -> float:
        """What turns a sum of flux over rest wavenumbers into the observation's `power_unit`."""
        return self.observation.scale * _HERTZ_PER_WAVENUMBER / self.treatment.stretching

    def as_map(self, values: Array) -> Array:
        return np.reshape(values, self.observation.shape or -1)
