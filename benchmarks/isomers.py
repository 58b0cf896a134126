"""The weights of `isomer_energy`, and its error against the DFT energies of COMPAS-3D."""

from pathlib import Path

import numpy as np
import polars as pl

from screen.structures.canonical import key_words
from screen.structures.checks import require_smiles
from screen.structures.stability import WEIGHTS, energy_terms
from screen.support.arrays import Array

_SMALL_RINGS = 8


def isomers(data: Path) -> dict[str, pl.DataFrame]:
    """Three fifths of the skeletons are fitted, and the others are held out."""
    table = pl.read_csv(data / "structures/compas-3D.csv")
    molecules = require_smiles(table["smiles"].to_list()).molecules
    terms = energy_terms(molecules.skeletons, molecules.bonding, molecules)
    energies = table["Erel_eV"].to_numpy()
    is_held_out = key_words(molecules.skeletons)[:, 0] % 5 < 2
    n_rings = molecules["n_rings"]

    def centred(values: Array, rows: Array) -> Array:
        """Only differences within a formula count."""
        frame = pl.DataFrame(values[rows].reshape(rows.sum(), -1))
        formulas = pl.Series(np.unique(molecules.formula[rows], return_inverse=True)[1])
        return frame.select(pl.all() - pl.all().mean().over(formulas)).to_numpy()

    def fitted(rows: Array) -> Array:
        return np.linalg.lstsq(centred(terms, rows), centred(energies, rows))[0][:, 0]

    tests = {
        "isomer_energy, held out": (molecules.isomer_energy, is_held_out),
        "each formula's mean, held out": (0 * energies, is_held_out),
        f"fitted to {_SMALL_RINGS} rings and fewer, on 10": (
            terms @ fitted(n_rings <= _SMALL_RINGS),
            n_rings == 10,
        ),
    }
    scores = []
    for name, (predicted, rows) in tests.items():
        errors = np.abs(centred(predicted - energies, rows))
        scores.append((name, len(errors), errors.mean(), np.quantile(errors, 0.95), errors.max()))
    columns = ["estimate", "n", "mean_ev", "ninety_five_percent_ev", "largest_ev"]
    weights = {"term": list(WEIGHTS), "shipped": list(WEIGHTS.values())}
    return {
        "isomers": pl.DataFrame(scores, columns, orient="row"),
        "isomer-weights": pl.DataFrame(weights | {"fitted": fitted(~is_held_out)}),
    }
