"""Labelled rows, from DFT or from a model, and what a model card says about them."""

from dataclasses import dataclass

import numpy as np

from schemas.limits import CHARGES
from schemas.model_card import DataSource, Domain
from screen.kernels import Array
from screen.references.table import References
from screen.structures.groups import group_names
from screen.structures.molecules import ELEMENT_COLUMNS, Molecules

# Fewer absolute spectra than this in a charge cannot teach the MLP its totals.
_MIN_ABSOLUTE_ROWS = 10


@dataclass(frozen=True)
class Labels:
    """One molecule and spectrum a row. Totals are NaN where they are unknown."""

    molecules: Molecules
    charges: Array
    levels: Array
    shares: Array
    totals: Array
    sources: list[DataSource]

    @classmethod
    def of(cls, references: References) -> "Labels":
        return cls(
            references.molecules,
            references.charges,
            references.levels,
            *references.on_grid,
            dft_sources(references),
        )

    def __len__(self) -> int:
        return len(self.charges)


def dft_sources(references: References) -> list[DataSource]:
    counts = references.frame["source"].value_counts().sort("source")
    return [DataSource(name=name, labels="dft", n_rows=count) for name, count in counts.rows()]


def learn_domain(dft: Labels, modelled: list[Labels]) -> dict[int, Domain]:
    """For each charge that has rows: the elements and groups in them."""
    domain = {}
    for charge in CHARGES:
        groups, n_absolute, elements = 0, 0, set()
        for labels in (dft, *modelled):
            own = labels.charges == charge
            groups |= int(np.bitwise_or.reduce(labels.molecules["groups"][own]))
            n_absolute += int(np.isfinite(labels.totals[own, 0]).sum())
            elements |= {
                s for s, name in ELEMENT_COLUMNS.items() if labels.molecules[name][own].any()
            }
        if groups:
            sizes = dft.molecules["n_carbon"][dft.charges == charge]
            domain[charge] = Domain(
                elements=sorted(elements),
                groups=group_names(groups),
                n_dft_rows=len(sizes),
                max_carbons_in_dft=int(sizes.max(initial=0)),
                absolute=n_absolute >= _MIN_ABSOLUTE_ROWS,
            )
    return domain
