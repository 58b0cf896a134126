"""Training the window's classifier on simulated observations of predicted spectra."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from schemas.engines import MLP
from schemas.errors import InputError
from schemas.grid import N_BINS
from schemas.limits import CHARGES
from screen.analysis.classifier import (
    N_LAYERS,
    NOISE_BREAKS,
    Classifier,
    directions,
    network_inputs,
)
from screen.analysis.populations import (
    N_CHARGES,
    N_CLASSES,
    N_SIZES,
    NEUTRAL,
    class_of,
    draw_mixtures,
    log_uniform,
    marginals,
    population_chances,
)
from screen.analysis.window import Treatment, Window
from screen.engines.devices import one_thread
from screen.engines.model import Model
from screen.engines.prediction import predict_rows
from screen.spectra.spectra import Spectra
from screen.structures.molecules import Molecules
from screen.structures.sampling import Sampler
from screen.structures.skeletons import Skeletons
from screen.support.arrays import Array
from screen.training.optimiser import Adam, one_cycle

_SIZE_RANGES = ((20, 49), (50, 99), (100, 200))
_MOLECULES_PER_SIZE = 1500
_GROUP = 100
_TRAINING_GROUPS = 800
_TEST_GROUPS = 120
_WIDTH = 128
_EPOCHS = 12
_BATCH = 256
_LEARNING_RATE = 5e-3
_MOST_MOLECULES = 200
_N_EXAMPLES = 2000
# How real spectra differ from the model's: each band's position in cm⁻¹, the widths, each band's
# strength, and noise as a share of the strongest band. Observed bands lie up to 40 cm⁻¹ from
# harmonic ones, and a classifier that trusted positions would read that as charge.
_SHIFT = 20.0
_WIDENING = (0.8, 3.5)
_DISTORTION = 0.25
_NOISE = (0.003, 0.2)
_BINS_PER_BAND = 7
# Molecules with fewer hydrogens than this share of the way from a round flake to a chain.
_COMPACT = 0.25


class _Simulated(NamedTuple):
    bands: Array
    charge: Array
    size: Array
    noise: Array


def train_classifier(window: Window, treatment: Treatment, model: Model) -> Classifier:
    """Targets are each population's true shares, so a mixed source gets a mixed answer."""
    random = np.random.default_rng(0)
    with one_thread():
        library = predicted_library(model)
        is_test = np.arange(len(library)) // N_CHARGES % 5 == 0
        emission = library.emission(treatment.energy)
        training, test = (
            _simulate(library.take(rows), emission[rows], window, treatment, n_groups, random)
            for rows, n_groups in ((~is_test, _TRAINING_GROUPS), (is_test, _TEST_GROUPS))
        )
        classifier = Classifier(_fit(training))
    pairs = zip(classifier.logits(test.bands), (test.charge, test.size), strict=True)
    classifier.arrays["temperatures"] = np.array([_temperature(*pair) for pair in pairs])
    classifier.arrays["accuracy"] = _accuracy(classifier, test)
    quiet = np.flatnonzero(training.noise < NOISE_BREAKS[0])
    classifier.arrays["examples"] = directions(
        training.bands[random.choice(quiet, _N_EXAMPLES)]
    ).astype(np.float32)
    return classifier


def predicted_library(model: Model) -> Spectra:
    """Sampled molecules in all charges. Half have no fjord, and at most one unpaired electron."""
    domain = model.engine_card(MLP).domain
    if not all(charge in domain and domain[charge].absolute for charge in CHARGES):
        raise InputError("diagnose needs a model with absolute intensities in all four charges")
    parts = []
    for carbons in _SIZE_RANGES:
        drawn = Molecules(Sampler(0, carbons).draw(np.arange(8 * _MOLECULES_PER_SIZE))[0])
        distinct = np.sort(np.unique(drawn.structure_key, return_index=True)[1])
        is_tame = ((drawn["n_radicals"] <= 1) & (drawn["n_fjords"] == 0))[distinct]
        chosen = np.append(
            distinct[is_tame][: _MOLECULES_PER_SIZE // 2],
            distinct[~is_tame][: _MOLECULES_PER_SIZE // 2],
        )
        parts.append(drawn.skeletons.take(chosen))
    molecules = Molecules(Skeletons.join(parts))
    rows = np.repeat(np.arange(len(molecules)), N_CHARGES)
    charges = np.tile(CHARGES, len(molecules))
    return predict_rows(molecules, rows, charges, model, MLP, None)


def _simulate(
    library: Spectra,
    emission: Array,
    window: Window,
    treatment: Treatment,
    n_groups: int,
    random: np.random.Generator,
) -> _Simulated:
    classes = class_of(library.charge, library.n_carbon)
    hydrogens_of_flake = np.sqrt(6 * library.n_carbon)
    hydrogens_of_chain = library.n_carbon / 2 + 3
    compact_limit = hydrogens_of_flake + _COMPACT * (hydrogens_of_chain - hydrogens_of_flake)
    is_compact = library.n_hydrogen < compact_limit
    groups = []
    for _ in range(n_groups):
        counts = log_uniform((1, _MOST_MOLECULES), _GROUP, random).astype(np.int64)
        mixtures = draw_mixtures(2 * classes + is_compact, _class_chances(random), counts, random)
        spectra = mixtures @ emission * np.exp(_DISTORTION * _smooth_noise(_GROUP, random))
        shifts = _SHIFT * _smooth_noise(1, random)[0]
        bands = spectra @ window.response(treatment, shifts, random.uniform(*_WIDENING))
        noise = log_uniform(_NOISE, _GROUP, random)
        scatter = random.standard_normal(bands.shape) * (noise * bands.max(axis=1))[:, None]
        shares = marginals(mixtures @ np.eye(N_CLASSES, dtype=np.float32)[classes])
        groups.append((bands + window.without_continuum(scatter, treatment), *shares, noise))
    return _Simulated(*map(np.concatenate, zip(*groups, strict=True)))


def _smooth_noise(n_rows: int, random: np.random.Generator) -> Array:
    """Of unit spread, and nearly constant across one band."""
    white = random.standard_normal((n_rows, N_BINS))
    return gaussian_filter1d(white, _BINS_PER_BAND, mode="wrap") * np.sqrt(
        2 * np.sqrt(np.pi) * _BINS_PER_BAND
    )


def _class_chances(random: np.random.Generator) -> Array:
    """For each class: of its ragged molecules, and then of its compact ones."""
    by_class = population_chances(_GROUP, random)[:, :, None]
    return (by_class * (random.dirichlet([0.5, 0.5], (_GROUP, 1)) + 1e-9)).reshape(_GROUP, -1)


def _fit(data: _Simulated) -> dict[str, Array]:
    inputs, charge, size = map(
        torch.from_numpy, (network_inputs(data.bands), data.charge, data.size)
    )
    widths = [inputs.shape[1], *[_WIDTH] * (N_LAYERS - 1), N_CHARGES + N_SIZES]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        layers = [torch.nn.Linear(*shape) for shape in pairwise(widths)]
        batches = [
            rows for _ in range(_EPOCHS) for rows in torch.randperm(len(inputs)).split(_BATCH)
        ]
    network = torch.nn.Sequential(
        *[part for layer in layers for part in (layer, torch.nn.ReLU())][:-1]
    )
    adam = Adam(network.named_parameters())
    entropy = torch.nn.functional.cross_entropy
    for step, rows in enumerate(batches):
        logits = network(inputs[rows]).split([N_CHARGES, N_SIZES], dim=1)
        (entropy(logits[0], charge[rows]) + entropy(logits[1], size[rows])).backward()
        adam.step_at(_LEARNING_RATE * one_cycle(step / len(batches)))
    return {
        f"{name}.{index}": p.detach().numpy()
        for index, layer in enumerate(layers)
        for name, p in layer.named_parameters()
    }


def _temperature(logits: Array, shares: Array) -> float:
    """The scale that makes probabilities right on molecules that training did not see."""
    return minimize_scalar(
        lambda heat: -(shares * log_softmax(logits / heat, axis=1)).sum(), bounds=(0.3, 5)
    ).x


def _accuracy(classifier: Classifier, test: _Simulated) -> Array:
    """By noise: how often a pure population gets its class, and the ionised share's mean error."""
    charge, size = classifier.probabilities(test.bands)
    rows = []
    for level in range(len(NOISE_BREAKS) + 1):
        own = np.digitize(test.noise, NOISE_BREAKS) == level
        hits = [
            (found.argmax(1) == true.argmax(1))[own & (true.max(1) > 0.999)].mean()
            for found, true in ((charge, test.charge), (size, test.size))
        ]
        rows.append([*hits, np.abs(charge - test.charge)[own, NEUTRAL].mean()])
    return np.array(rows)
