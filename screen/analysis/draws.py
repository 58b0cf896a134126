"""The many versions of the model over which a fit is averaged.

Each draw has its own settings, its own part of the library, its own errors of the predicted
spectra, and its own guess at the answer. Where the data say little, its fit stays near that guess,
so the fits' spread shows what the data leave open. This is randomised maximum likelihood (Oliver,
He and Reynolds 1996), with the settings drawn as well.
"""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from schemas.limits import CHARGES
from screen.analysis.bins import Bins
from screen.analysis.dust import continuum_shapes, other_features
from screen.analysis.library import FINE_STEP, Library
from screen.analysis.line_shapes import LINE_SHAPES, line_response
from screen.analysis.quantities import NEUTRAL, traits_of
from screen.analysis.treatment import Treatment
from screen.support.arrays import Array

# A draw's curves are summed by part: one for each charge, and then these.
CONTINUUM = len(CHARGES)
OTHER_FEATURES = CONTINUUM + 1
N_PARTS = OTHER_FEATURES + 1
_MOLECULES = 1500
# Draws take turns with this many choices of field, line shape and shifts, which are slow to apply.
_N_VIEWS = 12
# Standard deviations of what all molecules of a charge may share: a shift in cm⁻¹, and the
# logarithm of a factor on the intensities, which changes over about `_DISTORTION_REACH` cm⁻¹.
_SHIFT = 4.0
_DISTORTION = np.where(np.array(CHARGES) == 0, 0.1, 0.2)
_DISTORTION_REACH = 250.0
# The least and the most of the library's sizes that one draw has.
_SIZE_SPANS = (0.35, 0.9)
# How often a draw has silicates in emission, and how often buried dust.
_CHANCE_OF_EXTRA_DUST = 0.7
_DEPTH_SLACK = 0.2
_N_GUESSES = 256


@dataclass(frozen=True)
class Draw:
    """`shapes` is components × bins: the library's `rows`, and then whatever else emits.

    `traits` is molecules × QUANTITIES, `guess` what this draw expects their means to be, and
    `noise` a standard normal number for each bin. `oddities` are as the library gives them.
    """

    rows: Array
    shapes: Array
    parts: Array
    traits: Array
    oddities: Array
    guess: Array
    guessed_depth: float
    noise: Array

    @property
    def depth_slack(self) -> float:
        """Buried dust can stand in for a screen, so a guessed depth must pull hard to be tried."""
        return _DEPTH_SLACK if self.guessed_depth else 1.0


class Draws:
    """The same for the same inputs, however often they are gone through."""

    def __init__(self, library: Library, bins: Bins, treatment: Treatment, flux: Array) -> None:
        """`flux` is a spectrum that shows the shape of the 3.3 µm band."""
        self.library = library
        self.bins = bins
        self.treatment = treatment
        self._charge_index = library.column("charge") - CHARGES[0]
        self._oddities = library.oddities()
        self._traits = traits_of(library.table)
        self.response = cache(partial(line_response, bins, treatment, flux))
        self._view = cache(self._library_as_seen)
        self._beneath = cache(self._shapes_beneath)
        random = np.random.default_rng(0)
        self._shuffled = random.permutation(len(library))
        self._shuffled_sizes = library.column("n_carbon")[self._shuffled]
        self._sorted_sizes = np.sort(self._shuffled_sizes)
        # Guesses × QUANTITIES: what the answers would be without data.
        samples = (self._within_random_sizes(random)[:_MOLECULES] for _ in range(_N_GUESSES))
        self.guesses = np.array([self._population(random, s) @ self._traits[s] for s in samples])
        # A quantity is the same in every guess if the library has, say, no anion.
        self.can_vary = np.ptp(self.guesses, axis=0) > 1e-6

    def central(self) -> Draw:
        """With no errors put in, and no guess of its own."""
        rows = self._shuffled[:_MOLECULES]
        guess = self.guesses.mean(axis=0)
        beneath = self._beneath(True, True)
        return self._draw(rows, self._view(0)[rows], beneath, guess, 0, np.zeros(len(self.bins)))

    def numbered(self, number: int) -> Draw:
        random = np.random.default_rng([1, number])
        at_hand = self._within_random_sizes(random)
        guess = self._population(random, at_hand) @ self._traits[at_hand]
        rows = random.permutation(at_hand)[:_MOLECULES]
        factors = np.array(
            [_distortion(self.bins, each, random) for each in _DISTORTION], np.float32
        )
        molecules = self._view(number % _N_VIEWS)[rows] * factors[self._charge_index[rows]]
        beneath = self._beneath(*(random.random(2) < _CHANCE_OF_EXTRA_DUST).tolist())
        depth = random.exponential()
        return self._draw(
            rows, molecules, beneath, guess, depth, random.normal(size=len(self.bins))
        )

    def _draw(
        self,
        rows: Array,
        molecules: Array,
        beneath: tuple[Array, Array],
        guess: Array,
        depth: float,
        noise: Array,
    ) -> Draw:
        shapes = np.vstack([molecules, beneath[0]], dtype=np.float32)
        parts = np.append(self._charge_index[rows], beneath[1])
        return Draw(
            rows, shapes, parts, self._traits[rows], self._oddities[rows], guess, depth, noise
        )

    def _library_as_seen(self, view: int) -> Array:
        """Rows × bins."""
        emitted = self.library.emitted[view % len(self.library.emitted)]
        response = self.response(view % len(LINE_SHAPES))
        shifts = np.random.default_rng([2, view]).normal(0, _SHIFT * (view > 0), len(CHARGES))
        seen = np.empty((len(emitted), len(self.bins)), np.float32)
        for index, steps in enumerate((shifts / FINE_STEP).round().astype(int)):
            moved = np.vstack([np.roll(response[:-1], steps, axis=0), response[-1]])
            own = self._charge_index == index
            seen[own] = emitted[own] @ moved
        return seen

    def _within_random_sizes(self, random: np.random.Generator) -> Array:
        """Shuffled rows. Where a library begins and ends is a choice, so it is drawn as well."""
        span = random.uniform(*_SIZE_SPANS)
        low = np.clip(random.uniform(-span / 2, 1 - span / 2), 0, 1 - _SIZE_SPANS[0])
        sizes = self._shuffled_sizes
        ends = self._sorted_sizes[
            (np.array([low, min(low + span, 1)]) * (len(sizes) - 1)).astype(int)
        ]
        return self._shuffled[(ends[0] <= sizes) & (sizes <= ends[1])]

    def _population(self, random: np.random.Generator, rows: Array) -> Array:
        """Each row's share in a source that might be. Neutral is as likely as ionised."""
        ionised = random.random()
        ions = ionised * random.dirichlet([0.5, 1.5, 0.5])
        by_charge = np.insert(ions, NEUTRAL, 1 - ionised) + 1e-6
        charges = self._charge_index[rows]
        shares = by_charge[charges] / np.bincount(charges)[charges]
        return shares / shares.sum()

    def _shapes_beneath(self, with_silicates: bool, with_buried: bool) -> tuple[Array, Array]:
        continuum = continuum_shapes(self.bins, with_silicates, with_buried)
        continuum = continuum if self.treatment.remove_continuum else continuum[:0]
        others = other_features(self.bins)
        parts = np.repeat([CONTINUUM, OTHER_FEATURES], [len(continuum), len(others)])
        return np.vstack([continuum, others]), parts


def _distortion(bins: Bins, spread: float, random: np.random.Generator) -> Array:
    knots = np.arange(0, 4000, _DISTORTION_REACH)
    smooth = np.interp(bins.centres, knots, random.normal(0, spread, len(knots)))
    return np.exp(np.where(bins.microns < 4, random.normal(0, 1.5 * spread), smooth))
