"""Model-labelled spectra: a teacher's answers for enumerated and sampled molecules."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from schemas.limits import CHARGES
from screen.engines.domain import known_charges
from screen.engines.engine import Engine
from screen.spectra.spectra import Spectra
from screen.structures import enumeration
from screen.structures.groups import GROUP_BIT
from screen.structures.lattice import benzenoid_skeletons
from screen.structures.molecules import Molecules
from screen.structures.sampling import Sampler
from screen.support.arrays import Array
from screen.support.atomic import replacing
from screen.support.progress import Report

# Share of the labels, carbons, and what is drawn. Cost grows as the cube of the size.
# Most random flakes are crowded radicals, and most that people calculate are neither.
_TIERS = (
    (0.34, (0, 0), "enumerated"),
    (0.10, (10, 60), "any"),
    (0.27, (10, 60), "tame"),
    (0.13, (9, 60), "changed"),
    (0.035, (60, 100), "any"),
    (0.075, (60, 100), "tame"),
    (0.025, (60, 100), "changed"),
    (0.006, (100, 150), "any"),
    (0.014, (100, 150), "tame"),
    (0.005, (150, 200), "any"),
)
_KEPT = ("totals", "charge", "absolute", "expected_error", "signs")
_CHARGES_PER_MOLECULE = 2
_MOLECULES_PER_FILE = 2048
_ENUMERATED_HEXAGONS = {9: 0.1, 10: 0.12, 11: 0.2, 12: 0.38, 13: 0.2}


@dataclass(frozen=True)
class Labeller:
    """`unseen_keys` are skeletons that are kept for testing, and so get no label either.

    Half of the labels are at the teacher's main level, and the others follow `rows_by_level`.
    """

    teacher: Engine
    unseen_keys: Array
    seed: int
    rows_by_level: Mapping[str, int]

    def label(self, n_labels: int, known: Molecules, folder: Path, report: Report) -> list[Spectra]:
        """Label `known` molecules and about `n_labels` rows of new ones.

        `folder` keeps each part.
        """
        parts: list[Spectra] = []
        for index, (molecules, n_charges) in enumerate(self._molecules(n_labels, known)):
            report("model labels", min(sum(map(len, parts)), n_labels - 1), n_labels)
            path = folder / f"{index}.safetensors"
            if not path.exists():
                with replacing(path) as partial:
                    partial.write_bytes(save(self._labelled(molecules, n_charges, index)))
            parts.append(self._as_spectra(load_file(path), molecules))
        report("model labels", n_labels, n_labels)
        return [part for part in parts if len(part)]

    def _labelled(self, molecules: Molecules, n_charges: int, index: int) -> dict[str, Array]:
        random = np.random.default_rng([self.seed, index])
        allowed = known_charges(self.teacher.card.domain, molecules["groups"])
        allowed[np.isin(molecules.structure_key, self.unseen_keys)] = False
        ranks = np.argsort(np.argsort(random.random(allowed.shape) - allowed))
        molecule, charge_index = np.nonzero(allowed & (ranks < n_charges))
        charges = np.array(CHARGES)[charge_index]
        levels = self.teacher.card.levels
        counts = np.array([self.rows_by_level.get(name, 0) + 1 for name in levels])
        is_main = np.array(levels) == self.teacher.card.main_level
        level = random.choice(len(levels), len(molecules), p=(counts / counts.sum() + is_main) / 2)
        spectra = self.teacher.predict(
            molecules, molecule, charges, np.array(levels)[level[molecule]]
        )
        return {name: getattr(spectra, name) for name in _KEPT} | {
            "molecule": np.ascontiguousarray(molecule),
            "level": level[molecule],
            "shares": spectra.shares.astype(np.float16),
        }

    def _as_spectra(self, stored: dict[str, Array], molecules: Molecules) -> Spectra:
        """Training wants one molecule for each row."""
        return Spectra(
            **{name: stored[name] for name in _KEPT},  # type: ignore[arg-type]
            shares=stored["shares"],
            level=np.array(self.teacher.card.levels)[stored["level"]],
            source=np.broadcast_to(self.teacher.name, len(stored["molecule"])),
            model=self.teacher.model_hash,
            molecules=molecules.take(stored["molecule"]),
            molecule_of_row=np.arange(len(stored["molecule"])),
        )

    def _molecules(self, n_labels: int, known: Molecules) -> Iterator[tuple[Molecules, int]]:
        """Batches with the number of charges to label. Small molecules are cheap, and get all."""
        distinct = known.take(np.unique(known.structure_key, return_index=True)[1])
        chosen = [
            (
                distinct.take(np.flatnonzero(distinct["n_carbon"] <= 100)[: n_labels // 40]),
                len(CHARGES),
            )
        ]
        random = np.random.default_rng(self.seed)
        for tier, (share, carbons, kind) in enumerate(_TIERS):
            count = round(share * n_labels / _CHARGES_PER_MOLECULE)
            if kind == "enumerated":
                chosen += _enumerated(count, random)
            elif count:
                changes = [(0, 2), (0, 2), (0, 2)] if kind == "changed" else []
                sampler = Sampler(self.seed * len(_TIERS) + tier + 1_000_003, carbons, *changes)
                chosen.append((_sampled(sampler, count, kind), _CHARGES_PER_MOLECULE))
        for molecules, n_charges in chosen:
            for first in range(0, len(molecules), _MOLECULES_PER_FILE):
                yield molecules.between(first, first + _MOLECULES_PER_FILE), n_charges


def _enumerated(count: int, random: np.random.Generator) -> Iterator[tuple[Molecules, int]]:
    """Every small benzenoid, as far as the count allows, and a random share of the larger ones."""
    for size in range(1, max(_ENUMERATED_HEXAGONS) + 1):
        blocks = [block for block in enumeration.blocks(size) if block.n_hexagons == size][:25]
        cells = np.concatenate([enumeration.enumerate_block(block) for block in blocks])
        wanted = round(count * _ENUMERATED_HEXAGONS.get(size, 0.05))
        cells = cells[random.permutation(len(cells))[:wanted]]
        molecules = Molecules(benzenoid_skeletons(np.arange(len(cells) + 1) * size, cells.ravel()))
        yield molecules, _CHARGES_PER_MOLECULE if size in _ENUMERATED_HEXAGONS else len(CHARGES)


def _sampled(sampler: Sampler, count: int, kind: str) -> Molecules:
    drawn = Molecules(sampler.draw(np.arange(count * (8 if kind == "tame" else 3)))[0])
    usable = np.zeros(len(drawn), bool)
    usable[np.unique(drawn.structure_key, return_index=True)[1]] = True
    if kind == "tame":
        usable &= (drawn["n_fjords"] == 0) & (drawn["n_coves"] <= 1) & (drawn["n_radicals"] <= 1)
    if kind == "changed":
        n_kinds = np.bitwise_count(drawn["groups"] & ~GROUP_BIT["aromatic carbon"])
        usable &= (n_kinds == 1) | (np.arange(len(drawn)) % 3 == 0)
    return drawn.take(np.flatnonzero(usable)[:count])
