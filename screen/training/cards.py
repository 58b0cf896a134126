"""What a model card says about the rows that were trained on."""

from collections import Counter

import numpy as np
import polars as pl

from schemas.formula import Formula
from schemas.limits import CHARGES
from schemas.model_card import DataSource, Domain, EngineCard
from screen.formats.references.table import References
from screen.structures.ecfp import ecfp_counts
from screen.structures.groups import group_mask, group_names
from screen.structures.molecules import Molecules
from screen.structures.vocabulary import Vocabulary
from screen.support.arrays import Array


def dft_sources(references: References) -> list[DataSource]:
    counts = references.frame["source"].fill_null("unnamed").value_counts().sort("source")
    return [DataSource(name=name, labels="dft", n_rows=count) for name, count in counts.rows()]


def common_fragments(molecules: Molecules, radius: int, min_molecules: int) -> Array:
    """The fragments of at least so many distinct skeletons."""
    _, distinct = np.unique(molecules.structure_key, return_index=True)
    return Vocabulary.learn(
        ecfp_counts(molecules.skeletons.take(distinct), radius), min_molecules
    ).identifiers


def extended_levels(references: References, *earlier: EngineCard | None) -> list[str]:
    """The levels of earlier models first, so that their weights keep their places."""
    names = [level for card in earlier if card for level in card.levels]
    return list(dict.fromkeys(names + sorted(set(references.levels))))


def main_level(references: References, *earlier: EngineCard | None) -> str:
    """An earlier model's, or else the level of most spectra."""
    for card in filter(None, earlier):
        return card.main_level
    with_spectra = references.dft_spectra() or references
    counts = Counter(with_spectra.levels)
    return max(sorted(counts), key=counts.__getitem__)


def learn_domain(references: References, *earlier: EngineCard | None) -> dict[int, Domain]:
    """What each charge's rows had, joined with what a starting model or a teacher knew."""
    domain = {}
    molecules = references.molecules
    is_absolute = references.frame.select(
        pl.col("absolute") | pl.col("dipole_derivatives").is_not_null()
    )
    for charge in CHARGES:
        own = references.charges == charge
        before = [card.domain[charge] for card in earlier if card and charge in card.domain]
        if not (own.any() or before):
            continue
        groups = np.append(molecules["groups"][own], [group_mask(d.groups) for d in before])
        elements = {
            symbol
            for symbol, name in zip("CHNO", Formula._fields, strict=True)
            if molecules[name][own].any()
        }
        absolute_sizes = molecules["n_carbon"][own & is_absolute.to_series().to_numpy()]
        anchored = max(
            [0, *absolute_sizes.tolist(), *(d.max_carbons_with_absolute_dft for d in before)]
        )
        domain[charge] = Domain(
            elements=sorted(elements.union(*(d.elements for d in before))),
            groups=group_names(int(np.bitwise_or.reduce(groups.astype(np.int64)))),
            n_dft_rows=int(own.sum()),
            max_carbons_in_dft=max(
                [0, *molecules["n_carbon"][own].tolist(), *(d.max_carbons_in_dft for d in before)]
            ),
            absolute=anchored > 0,
            max_carbons_with_absolute_dft=anchored,
        )
    return domain
