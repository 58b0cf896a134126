"""One draw's non-negative fit of molecules, continuum and extinction together."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from screen.analysis import nonnegative
from screen.analysis.bins import Bins
from screen.analysis.draws import CONTINUUM, N_PARTS, Draw, Draws
from screen.analysis.dust import extinction
from screen.analysis.pivoting import solve_from_guess
from screen.support.arrays import Array

# How well the model can follow a spectrum, over `_ERROR_REACH` cm⁻¹: to shares of the flux and of
# the strongest band. Narrower bins get larger errors, since the model's are not independent.
_OF_FLUX = 0.01
_OF_PEAK = 0.01
_ERROR_REACH = 15.0
# Past this wavelength in µm, bands depend on each skeleton, and count for this much less.
_SKELETAL_UM = 15.0
_SKELETAL_ERROR = 3.0
# The 3.3 µm band's strength hangs on the field and on a rough correction.
_STRETCH_ERROR = 10.0
# Thousands of molecules can follow any noise, so a guess must pull harder than its spread says
# to reach the other mixtures that fit about as well.
_GUESS_SLACK = 0.35
# A source has many molecules, so those of one charge are together about as bright as usual in each
# region. Without this, a fit picks neutrals that look like ions, and ions that look neutral.
_ODDITY_SLACK = 0.03
_ROUNDS = 5
_MOST_DEPTH_STEP = 1.5


@dataclass(frozen=True)
class Start:
    """A first fit of a spectrum. Extinction is not linear, so draws are linearised about this."""

    flux: Array
    noise: Array
    errors: Array
    depth: float
    # N_PARTS × bins, as they are seen through the dust.
    curves: Array
    # The sum of the molecules' weights.
    emission: float


class Solution(NamedTuple):
    """For several spectra. `weights` belong to the draw's `components`."""

    components: Array
    weights: Array
    depths: Array


class Problem:
    """A draw's least squares. Its components are those of the draw, and then the dust's depth.

    Each has a value for each bin, for each guess and oddity, and for the guessed depth.
    """

    def __init__(self, draws: Draws, draw: Draw, start: Start) -> None:
        self._draw = draw
        self._start = start
        self._is_depth_fitted = draws.treatment.tau_silicate is None
        curve = extinction(draws.bins.microns)
        self._transmitted = np.exp(-start.depth * curve)
        # Extinction that is the same in every bin only changes the weights.
        self._reddening = self._is_depth_fitted * (curve - np.interp(8, draws.bins.microns, curve))
        dimming = start.curves.sum(axis=0) * self._reddening
        self._offset = start.depth * dimming - start.noise * draw.noise
        spreads = np.where(draws.can_vary, _GUESS_SLACK * draws.guesses.std(axis=0), np.inf)
        n_bins = len(curve)
        misses = np.hstack([(draw.traits - draw.guess) / spreads, draw.oddities / _ODDITY_SLACK])
        columns = np.zeros((len(draw.shapes) + 1, n_bins + misses.shape[1] + 1), np.float32)
        columns[:-1, :n_bins] = draw.shapes * (self._transmitted / start.errors).astype(np.float32)
        columns[: len(draw.rows), n_bins:-1] = misses / start.emission
        columns[-1, :n_bins] = -dimming / start.errors
        columns[-1, -1] = 1 / draw.depth_slack
        self._lengths = np.sqrt(np.einsum("ij,ij->i", columns, columns)) + np.float32(1e-30)
        self._columns = columns / self._lengths[:, None]

    def solve(self) -> Solution:
        """For the start's own spectrum."""
        used, weights = nonnegative.solve(self._columns, self._targets(self._start.flux[None])[0])
        components = np.union1d(used, len(self._columns) - 1)
        found = np.zeros((1, len(components)))
        found[0, np.searchsorted(components, used)] = weights
        return self._solution(components, found)

    def solve_similar(self, solved: Solution, flux: Array) -> Solution:
        """For spectra like the start's, with the molecules that it needed."""
        beneath = np.arange(len(self._draw.rows), len(self._columns))
        components = np.union1d(solved.components, beneath)
        is_likely = np.isin(components, solved.components)
        is_likely[-1] = self._is_depth_fitted and solved.depths[0] > 0
        found = solve_from_guess(self._columns[components], self._targets(flux), is_likely)
        return self._solution(components, found)

    def curves(self, solution: Solution) -> Array:
        """Spectra × N_PARTS × bins."""
        parts = self._draw.parts[solution.components]
        shapes = self._draw.shapes[solution.components] * self._transmitted
        sums = [
            solution.weights[:, parts == part] @ shapes[parts == part] for part in range(N_PARTS)
        ]
        dimming = np.outer(solution.depths - self._start.depth, self._reddening)
        return np.stack(sums, axis=1) - dimming[:, None] * self._start.curves

    def misfit(self, solved: Solution) -> float:
        """The mean square distance from the start's spectrum, in errors."""
        model = self.curves(solved)[0].sum(axis=0)
        return float(np.mean(((self._start.flux - model) / self._start.errors) ** 2))

    def _solution(self, components: Array, found: Array) -> Solution:
        weights = found / self._lengths[components]
        depths = weights[:, -1] if self._is_depth_fitted else np.full(len(found), self._start.depth)
        return Solution(components[:-1], weights[:, :-1], depths)

    def _targets(self, flux: Array) -> Array:
        targets = np.zeros((len(flux), self._columns.shape[1]))
        targets[:, : flux.shape[1]] = (flux - self._offset) / self._start.errors
        targets[:, -1] = self._draw.guessed_depth / self._draw.depth_slack
        return targets


def first_fit(draws: Draws, flux: Array, noise: Array) -> Start:
    """Fit with middling settings, until the extinction and the bands' strength have settled."""
    draw = draws.central()
    curves = np.zeros((N_PARTS, len(flux)))
    curves[CONTINUUM] = flux
    errors = _errors(draws.bins, flux, noise, np.abs(flux).mean())
    start = Start(flux, noise, errors, draws.treatment.tau_silicate or 0, curves, np.inf)
    for _ in range(_ROUNDS):
        problem = Problem(draws, draw, start)
        solution = problem.solve()
        curves = problem.curves(solution)[0]
        step = np.clip(solution.depths[0] - start.depth, -_MOST_DEPTH_STEP, _MOST_DEPTH_STEP)
        emission = solution.weights[0, solution.components < len(draw.rows)].sum()
        peak = max(curves[:CONTINUUM].sum(axis=0).max(), _OF_FLUX * np.abs(flux).mean())
        start = replace(
            start,
            errors=_errors(draws.bins, flux, noise, peak),
            depth=start.depth + step,
            curves=curves,
            emission=emission or np.inf,
        )
    return start


def _errors(bins: Bins, flux: Array, noise: Array, peak: float) -> Array:
    # The 3.3 µm band is far fainter than the others, and is judged by its own height.
    is_short = bins.microns < 4
    peaks = np.where(is_short, min(peak, np.abs(flux[is_short]).max(initial=1e-3 * peak)), peak)
    of_bands = _OF_PEAK * peaks * np.where(bins.within(3.22, 3.36), _STRETCH_ERROR, 1)
    widening = np.sqrt(_ERROR_REACH / bins.widths).clip(1)
    widening[bins.microns > _SKELETAL_UM] *= _SKELETAL_ERROR
    return np.hypot(noise, np.hypot(_OF_FLUX * flux, of_bands) * widening) + 1e-300
