"""Probabilities of charge and size, straight from an observed spectrum."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from schemas.limits import SIZE_CLASS_NAMES
from screen.diagnostics.classifier import Classifier, classifier_for
from screen.diagnostics.populations import CHARGE_CLASS_NAMES, NEUTRAL
from screen.diagnostics.source import Source, has_bands
from screen.models.folder import Model
from screen.spectra import Array

UNLIKE_TRAINING = "unlike anything in training"
# The least cosine with a training spectrum at which a spectrum is classified.
_MIN_LIKENESS = 0.8
_PIXELS_AT_ONCE = 8192


@dataclass(frozen=True)
class Diagnosis:
    """`answer` is "ok", or says why there is no class.

    Each probability is the expected share of that class in the emission. `maps` holds the same
    for each pixel of a cube, whose other fields are for its mean spectrum.
    """

    source: Source
    answer: str
    charge: dict[str, float] = field(default_factory=dict)
    size: dict[str, float] = field(default_factory=dict)
    expected_accuracy: dict[str, float] = field(default_factory=dict)
    likeness: float | None = None
    maps: dict[str, Array] = field(default_factory=dict)

    @property
    def ionised_share(self) -> float | None:
        return 1 - self.charge["neutral"] if self.charge else None

    def as_dict(self) -> dict[str, Any]:
        names = ("answer", "charge", "size", "ionised_share", "expected_accuracy", "likeness")
        return {name: getattr(self, name) for name in names} | self.source.as_dict()

    def plot(self) -> Any:
        """A Matplotlib figure of what was used, and of the answer."""
        from screen.plots.observations import diagnosis_figure

        return diagnosis_figure(self)


def diagnose(spectrum: Any, model: str | Path | None = None, **options: Any) -> Diagnosis:
    """`spectrum` is a path, an astropy table, a specutils `Spectrum` or an `Observation`.

    Options are those of `read_observation`, and the fields of `Treatment`.
    """
    source, chosen = Source.read(spectrum, options), Model(model)
    whole = source.whole
    if whole is None or source.problem:
        return Diagnosis(source, source.problem or "")
    classifier = classifier_for(whole.window, source.treatment, chosen)
    maps = _maps(source, classifier)
    likeness = round(float(classifier.likeness(whole.bands)[0]), 3)
    if likeness < _MIN_LIKENESS:
        return Diagnosis(source, UNLIKE_TRAINING, likeness=likeness, maps=maps)
    (charge,), (size,) = classifier.probabilities(whole.bands)
    return Diagnosis(
        source,
        "ok",
        dict(zip(CHARGE_CLASS_NAMES, charge.tolist(), strict=True)),
        dict(zip(SIZE_CLASS_NAMES, size.tolist(), strict=True)),
        classifier.accuracy(float(np.median(whole.errors) / whole.bands.max())),
        likeness,
        maps,
    )


def _maps(source: Source, classifier: Classifier) -> dict[str, Array]:
    if source.pixels is None:
        return {}
    answered, bands = has_bands(source.pixels), source.pixels.bands
    for first in range(0, len(bands), _PIXELS_AT_ONCE):
        part = slice(first, first + _PIXELS_AT_ONCE)
        answered[part] &= classifier.likeness(bands[part]) >= _MIN_LIKENESS
    charge, size = classifier.probabilities(bands[answered])
    names = ("ionised_share", *CHARGE_CLASS_NAMES, *SIZE_CLASS_NAMES)
    columns = (1 - charge[:, NEUTRAL], *charge.T, *size.T)
    return {
        name: source.as_map(values, answered) for name, values in zip(names, columns, strict=True)
    }
