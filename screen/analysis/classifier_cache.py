"""Keeping each window's classifier in the user's cache folder."""

import contextlib
import hashlib
import os
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from schemas.engines import MLP
from screen.analysis.classifier import Classifier
from screen.analysis.window import Treatment, Window
from screen.engines.model import Model
from screen.support.atomic import replacing

# Part of each cache file's name. Raise it when training changes.
_VERSION = 1


def classifier_for(window: Window, treatment: Treatment, model: Model) -> Classifier:
    """Train for this window, or take the result of the last time."""
    assumptions = treatment.model_dump(include={"energy", "shift", "fwhm", "remove_continuum"})
    identity = repr((_VERSION, window, assumptions, model.engine_hash(MLP)))
    name = hashlib.sha256(identity.encode()).hexdigest()[:32]
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = home / "pahscreen" / f"window-{name}.safetensors"
    with contextlib.suppress(OSError, SafetensorError):
        return Classifier(load_file(path))
    from screen.analysis.classifier_training import train_classifier

    classifier = train_classifier(window, treatment, model)
    # Without a place for the cache, the answer is only slower next time.
    with contextlib.suppress(OSError), replacing(path) as partial:
        partial.write_bytes(save(classifier.arrays))
    return classifier
