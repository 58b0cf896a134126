"""A cube's maps, by the same estimate as a single spectrum gets.

Pixels of like shape and noise are grouped. Each group's mean spectrum is fitted with the whole
library, and each of its pixels with the molecules that those fits needed.
"""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.cluster.vq import vq

from screen.analysis.detection import has_sharp_band, significances
from screen.analysis.draws import Draws
from screen.analysis.estimate import estimate
from screen.analysis.measures import Measures, measure
from screen.analysis.preparation import Prepared
from screen.analysis.source import Source
from screen.support.allocation import count_cpus
from screen.support.arrays import Array
from screen.support.progress import Report

_GROUPS = (6, 24)
_PIXELS_PER_GROUP = 40
# These two bound the memory.
_PIXELS_AT_ONCE = 2000
_MAX_THREADS = 4
_SHAPE_POINTS = 32
_REGROUPINGS = 10
# A factor of e in the noise counts as much as this change of shape.
_NOISE_WEIGHT = 0.5


def cube_maps(
    source: Source, pixels: Prepared, draws: Draws, count: int, report: Report
) -> dict[str, Array]:
    heights = significances(pixels.bins, pixels.flux, pixels.errors)
    answered = np.flatnonzero(has_sharp_band(heights))
    planes: dict[str, Array] = defaultdict(lambda: np.full(len(pixels.flux), np.nan))
    levels = np.abs(pixels.flux[answered]).mean(axis=1, keepdims=True)
    flux = pixels.flux[answered] / levels
    noise = pixels.errors[answered] / levels

    def fit_group(group: Array) -> dict[str, Array]:
        typical = flux[group].mean(axis=0), np.median(noise[group], axis=0)
        found = estimate(draws, count, *typical, flux[group], noise[group])
        measures = measure(draws, found, noise[group], levels[group, 0] * source.flux_scale)
        return dict(_planes(measures, not source.is_too_narrow))

    groups = list(_groups(flux, noise))
    n_threads = min(count_cpus(), _MAX_THREADS)
    n_done = 0
    with ThreadPoolExecutor(n_threads) as threads:
        fitted = threads.map(fit_group, groups, buffersize=n_threads)
        for group, own_planes in zip(groups, fitted, strict=True):
            report("pixels", n_done, len(answered))
            for name, values in own_planes.items():
                planes[name][answered[group]] = values
            n_done += len(group)
    report("pixels", n_done, n_done)
    return {name: source.as_map(values) for name, values in planes.items()}


def _planes(measures: Measures, with_quantities: bool) -> Iterator[tuple[str, Array]]:
    ratios = {
        "ratio_" + name.replace(".", "_").replace("/", "_to_"): each
        for name, each in measures.ratios.items()
    }
    quantities = measures.quantities if with_quantities else {}
    for name, each in (quantities | measures.fluxes | ratios).items():
        yield name, each.value
        yield f"{name}_error", each.error
    yield "residual", measures.residual


def _groups(flux: Array, noise: Array) -> Iterator[Array]:
    """By k-means, from starts that are far apart, so that unusual pixels get their own groups."""
    if not len(flux):
        return
    parts = np.array_split(flux, min(_SHAPE_POINTS, flux.shape[1]), axis=1)
    shapes = np.arcsinh(2 * np.column_stack([part.mean(axis=1) for part in parts]))
    points = np.column_stack([shapes, _NOISE_WEIGHT * np.log(noise.mean(axis=1) + 0.01)])
    centres = points[:1]
    for _ in range(np.clip(len(points) // _PIXELS_PER_GROUP, *_GROUPS) - 1):
        centres = np.vstack([centres, points[vq(points, centres)[1].argmax()]])
    for _ in range(_REGROUPINGS):
        labels = vq(points, centres)[0]
        groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        centres = np.array([points[group].mean(axis=0) for group in groups])
    for group in groups:
        yield from np.array_split(group, -(-len(group) // _PIXELS_AT_ONCE))
