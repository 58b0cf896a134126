"""The diagnostics paper's classes of size and charge, and its mixtures of molecules."""

import numpy as np
from scipy import sparse

from schemas.limits import CHARGES, SIZE_CLASS_BREAKS, SIZE_CLASS_NAMES
from screen.analysis.quantities import CHARGE_CLASS_NAMES
from screen.support.arrays import Array

N_SIZES = len(SIZE_CLASS_NAMES)
CLASS_NAMES = tuple(
    f"{size} {charge}" for charge in CHARGE_CLASS_NAMES for size in SIZE_CLASS_NAMES
)
N_CLASSES = len(CLASS_NAMES)


def class_of(charges: Array, n_carbon: Array) -> Array:
    """The index into CLASS_NAMES."""
    return (charges - CHARGES[0]) * N_SIZES + np.digitize(n_carbon, SIZE_CLASS_BREAKS)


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
