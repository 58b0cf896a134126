"""How far a spectrum is likely to be from DFT: a log-linear model over a few warning signs."""

import numpy as np

from schemas.grid import BANDS, CENTRES, TYPICAL_INTENSITY
from screen.structures.ecfp import Counts
from screen.structures.groups import GROUP_BIT
from screen.structures.molecules import Molecules
from screen.support.arrays import Array

# Each sign with its weight before calibration, and the least weight that calibration may give it.
# Least weights above zero are assumptions, for cases that the training spectra lack or nearly so.
SIGNS = {
    "constant": (2.3, -np.inf),
    "ion": (0.5, 0.0),
    "near-degenerate ion": (0.9, 0.4),
    "near-degenerate neutral": (0.5, 0.0),
    "uncertain spin state": (0.7, 0.0),
    "fjord": (0.3, 0.3),
    "cove or fjord": (0.1, 0.0),
    "not a benzenoid": (0.5, 0.0),
    "unfamiliar fragments": (0.1, 0.0),
    "log intensity per atom": (0.2, -np.inf),
    "log spread of the low band": (0.5, -np.inf),
    "log size": (0.0, -np.inf),
    # Models of format 1 have no weights for the rest.
    "anion": (0.1, -np.inf),
    "ion of a changed benzenoid": (-0.3, -np.inf),
    "nitrogen or oxygen": (0.2, 0.0),
    "log smallness": (0.3, -np.inf),
    "log excess intensity of a Kekuléan neutral": (0.8, 0.8),
    "neutral radical of a changed benzenoid": (0.3, 0.0),
}
# Such a neutral is seldom brighter than this many times the typical one, unless its gap is so
# small that DFT and the model are both unsure.
_BRIGHT_NEUTRAL = 1.5
_SMALL_ATOMS = 24
# Frontier orbitals closer than this, in |β|, can swap in DFT or distort the molecule.
_DEGENERATE_GAP = 0.1
_MOMENTS = np.column_stack([CENTRES / 1000, (CENTRES / 1000) ** 2])[BANDS[0]].astype(np.float32)
# The weights before calibration count as much as this many rows.
_PRIOR_ROWS = 1.0
# The estimate is this quantile of the error. A little over the median, it keeps nine errors in
# ten under twice itself.
_QUANTILE = 0.6


def degeneracy(gaps: Array) -> Array:
    """From 1 for equal frontier orbitals down to 0 for a wide gap."""
    return np.exp(-gaps / _DEGENERATE_GAP)


def familiar_depth(fragments: Counts, n_familiar: int, n_atoms: Array | int) -> Array:
    """For how many radii the DFT rows had a typical atom's surroundings.

    The first `n_familiar` columns of a vocabulary are the fragments that DFT rows had.
    """
    running = np.append(
        0, np.cumsum(fragments.counts * (fragments.features < n_familiar), dtype=float)
    )
    return np.diff(running[fragments.starts]) / n_atoms


def warning_signs(
    molecules: Molecules,
    molecule_of_row: Array,
    charges: Array,
    shares: Array,
    totals: Array,
    degeneracies: Array,
    depths: Array,
) -> Array:
    """Rows × SIGNS. `depths` has one entry a molecule, and `degeneracies` one a row."""
    n_atoms = molecules.skeletons.sizes[molecule_of_row]
    is_ion = charges != 0
    mean, square = (shares[:, BANDS[0]] @ _MOMENTS).T
    n_radicals = molecules["n_radicals"][molecule_of_row]
    is_changed = molecules["groups"][molecule_of_row] != GROUP_BIT["aromatic carbon"]
    brightness = np.log(totals[:, 0] / n_atoms / TYPICAL_INTENSITY[0] + 1e-3)
    columns = [
        np.ones(len(charges)),
        is_ion,
        degeneracies * is_ion,
        degeneracies * ~is_ion,
        n_radicals >= 2,
        molecules["n_fjords"][molecule_of_row] > 0,
        ~molecules["planar"][molecule_of_row],
        is_changed,
        2 - depths[molecule_of_row] / 3,
        brightness,
        np.log(np.abs(square - mean**2) / 0.3**2 + 1e-3) / 2,
        np.log(n_atoms / 40),
        charges < 0,
        is_changed & is_ion,
        molecules["n_carbon"][molecule_of_row] < n_atoms,
        np.log(_SMALL_ATOMS / n_atoms).clip(0),
        (brightness - np.log(_BRIGHT_NEUTRAL)).clip(0)
        * (~is_ion & ~is_changed & (n_radicals == 0)),
        is_changed & ~is_ion & (n_radicals > 0),
    ]
    return np.stack(columns, axis=1, dtype=np.float32)


def degeneracy_in(signs: Array) -> Array:
    """Each row's degeneracy, back from its rows × SIGNS."""
    return signs[:, np.flatnonzero([name.startswith("near-degenerate") for name in SIGNS])].sum(
        axis=1
    )


def estimate(signs: Array, weights: dict[str, float] | None) -> Array:
    """Low-band EMD in cm⁻¹, or NaN for a model without a calibration."""
    if weights is None:
        return np.full(len(signs), np.nan, np.float32)
    return np.exp(signs @ np.array([weights.get(name, 0) for name in SIGNS], np.float32))


def calibrate(signs: Array, errors: Array) -> dict[str, float]:
    """Fit the weights to real errors, of rows that the model has not been trained on."""
    from scipy.optimize import minimize

    prior, least = np.array(list(SIGNS.values())).T
    targets = np.log(np.maximum(errors, 1))

    def loss_and_gradient(weights: Array) -> tuple[float, Array]:
        """The quantile's loss, with its corner rounded off."""
        misses = targets - signs @ weights
        lengths = np.hypot(misses, 0.1)
        from_prior = weights - prior
        loss = (
            lengths / 2 + (_QUANTILE - 0.5) * misses
        ).sum() + _PRIOR_ROWS * from_prior @ from_prior
        slopes = misses / lengths / 2 + _QUANTILE - 0.5
        return loss, 2 * _PRIOR_ROWS * from_prior - slopes @ signs

    weights = minimize(loss_and_gradient, prior, jac=True, bounds=[(low, None) for low in least]).x
    return dict(zip(SIGNS, weights.round(4).tolist(), strict=True))
