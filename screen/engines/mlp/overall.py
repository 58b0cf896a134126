"""Cheap whole-molecule inputs, which fragments cannot give."""

import numpy as np

from screen.structures.groups import GROUP_BIT
from screen.structures.molecules import Molecules
from screen.support.arrays import Array

_PER_HYDROGEN = ("n_solo", "n_duo", "n_trio", "n_quartet", "n_bays", "n_coves", "n_fjords")
# One such group can outshine the rest of a molecule, which its few fragments would not show.
_BRIGHT_GROUPS = (
    "amino group",
    "hydroxyl group",
    "nitrile group",
    "ethynyl group",
    "methyl group",
    "saturated ring carbon",
    "unsaturated side chain",
    "edge nitrogen",
    "inner nitrogen",
)
N_OVERALL_INPUTS = len(_PER_HYDROGEN) + len(_BRIGHT_GROUPS) + 12


def overall_inputs(molecules: Molecules) -> Array:
    """Size, shape, edge and spin of each molecule, scaled to be of order one."""
    n_atoms = molecules.skeletons.sizes
    n_hydrogen = np.maximum(molecules["n_hydrogen"], 1)
    n_radicals = molecules["n_radicals"]
    columns = [
        np.log(n_atoms / 40),
        n_hydrogen / n_atoms * 4 - 2,
        # The root of a round flake grows as N^1.5, and that of a chain as N².
        np.log(molecules["perron_root"] / n_atoms**1.5) * 4,
        *(molecules[column] / n_hydrogen * 4 for column in _PER_HYDROGEN),
        *(n_radicals == count for count in (0, 1, 2)),
        n_radicals > 2,
        n_radicals % 2,
        molecules["n_nitrogen"] / n_atoms * 20,
        molecules["n_oxygen"] / n_atoms * 10,
        molecules["n_inner_atoms"] / n_atoms * 3,
        molecules["n_saturated"] / n_hydrogen * 10,
        *(3 * (molecules["groups"] & GROUP_BIT[name] > 0) for name in _BRIGHT_GROUPS),
    ]
    return np.stack(columns, axis=1, dtype=np.float32)
