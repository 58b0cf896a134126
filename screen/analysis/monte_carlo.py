"""Shares and their intervals, from all the mixtures that look like the observation.

The best fit is one of very many that fit almost as well, and its own shares wander with the
noise. So known mixtures are simulated with the same noise, and their shares are regressed on
their spectra (Beaumont, Zhang and Balding 2002, Genetics 162, 2025).
"""

import numpy as np

from screen.analysis.candidates import CHARGE_COLUMNS, SIZE_COLUMNS, Candidates, quantities_of
from screen.analysis.populations import (
    N_CLASSES,
    NEUTRAL,
    draw_mixtures,
    log_uniform,
    population_chances,
)
from screen.support.arrays import Array

MIN_DRAWS = 2000
_MOLECULES = (1, 200)
# The share of the draws, nearest to the observation, on which the second regression is made.
_NEAREST = 0.15
_INTERVAL = (5, 95)


def estimate(
    candidates: Candidates, fitted: Array, noise: Array, draws: int
) -> tuple[Array, Array]:
    """QUANTITIES, and their 90% intervals. `noise` turns unit noise in each bin into the bands'."""
    random = np.random.default_rng(0)
    sizes = log_uniform(_MOLECULES, draws, random).astype(np.int64)
    mixtures = draw_mixtures(
        candidates.classes, population_chances(draws, random) + 1e-9, sizes, random
    )
    mixture = np.repeat(np.arange(draws), np.diff(mixtures.indptr))
    shares = np.bincount(
        mixture * N_CLASSES + candidates.classes[mixtures.indices], mixtures.data, draws * N_CLASSES
    )
    truths = quantities_of(shares.reshape(draws, N_CLASSES), mixtures @ candidates.n_carbon)

    target = fitted / candidates.errors
    mixtures.data *= candidates.lengths[mixtures.indices] / candidates.lengths.max()
    spectra = mixtures @ candidates.columns
    spectra = spectra * (np.linalg.norm(target) / np.linalg.norm(spectra, axis=1, keepdims=True))
    offsets = spectra + random.standard_normal(spectra.shape) @ noise / candidates.errors - target

    gaps = offsets @ _regression(offsets, truths)[0] / (truths.std(axis=0) + 1e-9)
    nearest = np.argsort(np.linalg.norm(gaps, axis=1))[: round(_NEAREST * draws)]
    slopes, centre = _regression(offsets[nearest], truths[nearest])
    adjusted = _possible(truths[nearest] - offsets[nearest] @ slopes, truths)
    values = _possible(centre[None], truths)[0]
    (low, high) = np.percentile(adjusted, _INTERVAL, axis=0)
    return values, np.column_stack([np.minimum(low, values), np.maximum(high, values)])


def _regression(offsets: Array, truths: Array) -> tuple[Array, Array]:
    """Slopes, and the value at the observation itself. The unit ridge is one bin's noise."""
    centred = offsets - offsets.mean(axis=0)
    slopes = np.linalg.solve(centred.T @ centred + np.eye(offsets.shape[1]), centred.T @ truths)
    return slopes, truths.mean(axis=0) - offsets.mean(axis=0) @ slopes


def _possible(values: Array, truths: Array) -> Array:
    """A regression can overshoot. Shares lie between 0 and 1, and add up."""
    clipped = values.clip(truths.min(axis=0), truths.max(axis=0))
    for group in (CHARGE_COLUMNS, SIZE_COLUMNS):
        clipped[:, group] /= clipped[:, group].sum(axis=1, keepdims=True)
    clipped[:, 0] = 1 - clipped[:, CHARGE_COLUMNS][:, NEUTRAL]
    return clipped
