"""The one estimate: the mean of the draws' fits, with their spread."""

from dataclasses import dataclass

import numpy as np

from screen.analysis.bins import Bins
from screen.analysis.draws import CONTINUUM, N_PARTS, Draws
from screen.analysis.dust import extinction
from screen.analysis.solving import Problem, Solution, Start, first_fit
from screen.support.arrays import Array

_INTERVAL = (5, 95)
# Fits are kept if their misfit is within this factor of that of the best tenth.
_TOLERANCE = 1.25
_BEST_SHARE = 0.1
_LEAST_KEPT_SHARE = 1 / 3
_RESIDUAL_UM = (5.3, 15.0)
# In cm⁻¹. With one step for all, a finer instrument does not make a fit look worse.
_RESIDUAL_STEP = 20.0


@dataclass(frozen=True)
class Estimate:
    """For several spectra, which are the first axis of each array.

    The last axis of `quantities` (QUANTITIES), `depths`, `fluxes` and `corrected` (each covered
    band's, as seen and without extinction) has one entry a draw. `curves` is N_PARTS × bins.
    """

    flux: Array
    curves: Array
    quantities: Array
    depths: Array
    fluxes: Array
    corrected: Array
    # Each of the library's rows' share of the emission, over all the spectra.
    shares: Array

    @property
    def bands(self) -> Array:
        """What is left of the spectra for the molecules to explain."""
        return self.flux - self.curves[:, CONTINUUM:].sum(axis=1)

    @property
    def molecules(self) -> Array:
        return self.curves[:, :CONTINUUM].sum(axis=1)


def estimate(
    draws: Draws,
    count: int,
    flux: Array,
    noise: Array,
    similar: Array | None = None,
    their_noise: Array | None = None,
) -> Estimate:
    """For one spectrum, or for the `similar` ones of which it is typical."""
    start = first_fit(draws, flux, noise)
    spectra = flux[None] if similar is None else similar
    noises = noise if their_noise is None else their_noise
    windows = np.column_stack(list(draws.bins.bands.values()))
    reddening = extinction(draws.bins.microns)
    curves = np.zeros((len(spectra), N_PARTS, len(flux)))
    shares = np.zeros(len(draws.library))
    results = []
    kept = _about_as_good(draws, count, start)
    for number, solution in kept.items():
        draw = draws.numbered(number)
        problem = Problem(draws, draw, start)
        if similar is not None:
            solution = problem.solve_similar(solution, similar)
        own = problem.curves(solution)
        curves += own / len(kept)
        molecules = solution.components[solution.components < len(draw.rows)]
        weights = solution.weights[:, : len(molecules)]
        totals = weights.sum(axis=1, keepdims=True)
        weights = weights / np.where(totals > 0, totals, 1)
        shares[draw.rows[molecules]] += weights.mean(axis=0) / len(kept)
        quantities = np.where(totals > 0, weights @ draw.traits[molecules], draw.guess)
        # The noise goes in once more, so that the draws' spread is a flux's whole error.
        bands = spectra + noises * draw.noise - own[:, CONTINUUM:].sum(axis=1)
        unscreened = bands * np.exp(np.outer(solution.depths, reddening))
        results.append((quantities, solution.depths, bands @ windows, unscreened @ windows))
    quantities, depths, fluxes, corrected = (
        np.stack(values, axis=-1) for values in zip(*results, strict=True)
    )
    return Estimate(spectra, curves, quantities, depths, fluxes, corrected, shares)


def _about_as_good(draws: Draws, count: int, start: Start) -> dict[int, Solution]:
    """By their draws' numbers: the fits that are about as good as the best."""
    solutions = []
    misfits = []
    for number in range(count):
        problem = Problem(draws, draws.numbered(number), start)
        solutions.append(problem.solve())
        misfits.append(problem.misfit(solutions[-1]))
    best, least_kept = np.quantile(misfits, [_BEST_SHARE, _LEAST_KEPT_SHARE])
    limit = max(_TOLERANCE * best, least_kept)
    return {number: each for number, each in enumerate(solutions) if misfits[number] <= limit}


def interval(values: Array) -> Array:
    """Along the last axis, which then has the two ends of 90% of the draws."""
    return np.moveaxis(np.percentile(values, _INTERVAL, axis=-1, method="weibull"), 0, -1)


def residuals(bins: Bins, found: Estimate, noise: Array) -> tuple[Array, Array]:
    """The misfit's area as a share of the bands': all of it, and what noise does not explain."""
    inside = bins.within(*_RESIDUAL_UM)
    steps = (bins.centres // _RESIDUAL_STEP).astype(int)
    sums = (steps[:, None] == np.unique(steps)) * (bins.widths * inside)[:, None]
    area = np.abs(found.bands @ sums).sum(axis=1) + 1e-300
    misfit = np.abs((found.bands - found.molecules) @ sums).sum(axis=1) / area
    of_noise = np.sqrt(2 / np.pi * noise**2 @ sums**2).sum(axis=1) / area
    return misfit, np.sqrt((misfit**2 - of_noise**2).clip(0))
