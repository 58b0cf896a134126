"""What `diagnose` and `fit` do first: read a source, and check that it has PAH bands."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from schemas.errors import InputError, refuse_options
from screen.analysis.preparation import Prepared, prepare
from screen.analysis.window import Treatment
from screen.formats.observations.observation import Observation
from screen.formats.observations.reading import READING_OPTIONS, read_observation
from screen.support.arrays import Array

NO_BANDS_IN_RANGE = "no PAH bands in range"
NO_BANDS_DETECTED = "no PAH bands detected"
_MIN_SIGNAL_TO_NOISE = 5.0
# Bands below this share of the continuum under them are within the spline's own error.
_MIN_CONTRAST = 0.04


@dataclass(frozen=True)
class Source:
    """`whole` is the spectrum, or a cube's mean one. `pixels` is there only for a cube."""

    observation: Observation
    treatment: Treatment
    whole: Prepared | None
    pixels: Prepared | None

    @classmethod
    def read(
        cls,
        spectrum: Any,
        options: dict[str, Any],
        absorption_too: bool = False,
    ) -> "Source":
        """`options` are those of `read_observation`, and the fields of `Treatment`."""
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
                "emission is needed: see export --energy"
            )
        if observation.shape is None:
            return cls(observation, treatment, prepare(observation, treatment), None)
        pixels = prepare(observation, treatment)
        return cls(observation, treatment, pixels and pixels.mean(), pixels)

    @property
    def problem(self) -> str | None:
        if self.whole is None:
            return NO_BANDS_IN_RANGE
        return None if has_bands(self.whole)[0] else NO_BANDS_DETECTED

    def as_dict(self) -> dict[str, Any]:
        window = self.whole and self.whole.window
        return {
            "window_um": window.ranges_um if window else [],
            "bands": list(window.band_masks()) if window else [],
            "treatment": self.treatment.model_dump(),
        }

    def as_map(self, values: Array, answered: Array) -> Array:
        """Spread the answered pixels' values over the cube's shape."""
        image = np.full(len(answered), np.nan)
        image[answered] = values
        return image.reshape(self.observation.shape or -1)


def has_bands(prepared: Prepared) -> Array:
    """For each pixel: whether the main bands stand above both the noise and the continuum."""
    inside = np.any(list(prepared.window.band_masks().values()), axis=0)
    strength = prepared.bands[:, inside].sum(axis=1)
    # Noise at the anchors moves the whole continuum, so it counts for every bin.
    spread = inside - prepared.window.baseline @ inside if prepared.continuum.any() else inside
    noise = np.sqrt(prepared.errors**2 @ spread.astype(float) ** 2)
    continuum = np.abs(prepared.continuum[:, inside]).sum(axis=1)
    return (strength > _MIN_SIGNAL_TO_NOISE * noise) & (strength > _MIN_CONTRAST * continuum)
