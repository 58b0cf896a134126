"""Classes of size and charge, and random populations of molecules."""

import numpy as np
from scipy import sparse

from schemas.limits import CHARGE_NAMES, CHARGES, SIZE_CLASS_BREAKS, SIZE_CLASS_NAMES
from screen.support.arrays import Array

N_CHARGES = len(CHARGES)
N_SIZES = len(SIZE_CLASS_NAMES)
N_CLASSES = N_CHARGES * N_SIZES
_PURE_SHARE = 0.4
NEUTRAL = CHARGES.index(0)
CHARGE_CLASS_NAMES = tuple(CHARGE_NAMES[charge] for charge in CHARGES)
CLASS_NAMES = tuple(
    f"{size} {charge}" for charge in CHARGE_CLASS_NAMES for size in SIZE_CLASS_NAMES
)


def class_of(charges: Array, n_carbon: Array) -> Array:
    """The index into CLASS_NAMES."""
    return (charges - CHARGES[0]) * N_SIZES + np.digitize(n_carbon, SIZE_CLASS_BREAKS)


def marginals(class_shares: Array) -> tuple[Array, Array]:
    """From rows × classes to the shares of each charge, and of each size."""
    table = class_shares.reshape(-1, N_CHARGES, N_SIZES)
    return table.sum(axis=2), table.sum(axis=1)


def population_chances(count: int, random: np.random.Generator) -> Array:
    """Populations × classes, pure and mixed. Before the data, neutral is as likely as ionised."""
    ionised = random.random(count)
    ions = random.dirichlet(np.full(N_CHARGES - 1, 0.7), count)
    sizes = random.dirichlet(np.full(N_SIZES, 0.7), count)
    pure = random.random(count) < _PURE_SHARE
    ionised[pure] = ionised[pure].round()
    for shares in (ions, sizes):
        shares[pure] = shares[pure] == shares[pure].max(axis=1, keepdims=True)
    charges = np.insert(ions * ionised[:, None], NEUTRAL, 1 - ionised, axis=1)
    return (charges[:, :, None] * sizes[:, None, :]).reshape(count, N_CLASSES)


def log_uniform(bounds: tuple[float, float], count: int, random: np.random.Generator) -> Array:
    return np.exp(random.uniform(np.log(bounds[0]), np.log(bounds[1]), count))


def draw_mixtures(
    classes: Array, chances: Array, sizes: Array, random: np.random.Generator
) -> sparse.csr_array:
    """Mixtures × molecules: equal weights on `sizes[i]` molecules, from classes by `chances[i]`."""
    order = np.argsort(classes, kind="stable")
    counts = np.bincount(classes, minlength=chances.shape[1])
    available = chances * (counts > 0)
    drawn = random.multinomial(sizes, available / available.sum(axis=1, keepdims=True))
    mixture, own = np.divmod(np.repeat(np.arange(drawn.size), drawn.ravel()), chances.shape[1])
    molecule = order[(counts.cumsum() - counts)[own] + random.integers(counts[own])]
    return sparse.csr_array(
        ((1 / sizes[mixture]).astype(np.float32), (mixture, molecule)), (len(sizes), len(classes))
    )
