"""What a fit reports of a mixture: its shares of each charge and size, and its mean size."""

import numpy as np
import polars as pl

from schemas.limits import CHARGE_NAMES, CHARGES, SIZE_CLASS_BREAKS, SIZE_CLASS_NAMES
from screen.support.arrays import Array

NEUTRAL = CHARGES.index(0)
CHARGE_CLASS_NAMES = tuple(CHARGE_NAMES[charge] for charge in CHARGES)
QUANTITIES = (
    "ionised_share",
    *CHARGE_CLASS_NAMES,
    *SIZE_CLASS_NAMES,
    "mean_carbons",
)


def traits_of(table: pl.DataFrame) -> Array:
    """Rows × QUANTITIES. A mixture's quantities are the means of its rows' traits."""
    charges, n_carbon = table.select("charge", "n_carbon").to_numpy().T
    sizes = np.digitize(n_carbon, SIZE_CLASS_BREAKS)
    traits = [charges != 0, *(charges == charge for charge in CHARGES)]
    traits += [*(sizes == size for size in range(len(SIZE_CLASS_NAMES))), n_carbon]
    return np.stack(traits, axis=1, dtype=float)
