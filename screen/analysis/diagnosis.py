"""Probabilities of charge and size, straight from an observed spectrum."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from schemas.limits import SIZE_CLASS_NAMES
from screen.analysis.classifier import Classifier
from screen.analysis.classifier_cache import classifier_for
from screen.analysis.populations import CHARGE_CLASS_NAMES, NEUTRAL
from screen.analysis.source import Source, has_bands
from screen.engines.model import Model
from screen.support.arrays import Array

UNLIKE_TRAINING = "unlike anything in training"
# The least cosine with a training spectrum at which a spectrum is classified.
_MIN_LIKENESS = 0.8
_PIXELS_AT_ONCE = 8192


@dataclass(frozen=True, repr=False)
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

    def __repr__(self) -> str:
        if not self.charge:
            return f"<Diagnosis: {self.answer}>"
        size = max(self.size, key=self.size.__getitem__)
        return f"<Diagnosis: ionised share {self.ionised_share:.2f}, mostly {size}>"

    @property
    def ionised_share(self) -> float | None:
        return 1 - self.charge["neutral"] if self.charge else None

    def as_dict(self) -> dict[str, Any]:
        names = ("answer", "charge", "size", "ionised_share", "expected_accuracy", "likeness")
        return {name: getattr(self, name) for name in names} | self.source.as_dict()


def diagnose(source: Source, model: Model) -> Diagnosis:
    whole = source.whole
    if whole is None or source.problem:
        return Diagnosis(source, source.problem or "")
    classifier = classifier_for(whole.window, source.treatment, model)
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
    answered = has_bands(source.pixels)
    bands = source.pixels.bands
    for first in range(0, len(bands), _PIXELS_AT_ONCE):
        part = slice(first, first + _PIXELS_AT_ONCE)
        answered[part] &= classifier.likeness(bands[part]) >= _MIN_LIKENESS
    charge, size = classifier.probabilities(bands[answered])
    names = ("ionised_share", *CHARGE_CLASS_NAMES, *SIZE_CLASS_NAMES)
    columns = (1 - charge[:, NEUTRAL], *charge.T, *size.T)
    return {
        name: source.as_map(values, answered) for name, values in zip(names, columns, strict=True)
    }
