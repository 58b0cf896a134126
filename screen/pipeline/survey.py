"""The first look at a block: which candidates can be screened, and in which charges."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from schemas.columns import DERIVATIVE_COLUMNS, USER_PREFIX
from schemas.limits import CHARGES
from screen.engines.domain import Coverage
from screen.pipeline import charge_sets
from screen.pipeline.context import Context
from screen.structures.canonical import key_words
from screen.structures.groups import GROUP_BIT
from screen.structures.selection import size_column
from screen.support.arrays import Array

# The work files of a block: a few numbers for the plan, and everything else for the shards.
FACTS = "facts"
CANDIDATES = "candidates"
# A larger block is not built only to learn its sizes, and is taken to have the usual one.
_FEW_CANDIDATES = 2000
_USUAL_SIZE = 47


@dataclass(frozen=True)
class Surveyed:
    n_candidates: int
    n_usable: int
    user_columns: dict[str, pl.DataType]


def survey(context: Context, index: int, block: Any) -> Surveyed:
    """Write the block's two work files. In the facts, `charges` is empty for unusable rows."""
    job = context.job
    library = context.library
    candidates, molecules = library.candidates(block)
    if "reason" not in candidates.columns:
        candidates = candidates.with_columns(reason=pl.lit(None, pl.String))
    read = np.flatnonzero(candidates["reason"].is_null().to_numpy())
    is_quick = len(candidates) <= _FEW_CANDIDATES
    if molecules is None and (job.has_filters or job.select or is_quick):
        molecules = library.molecules(candidates["recipe"])

    def for_all(values: Array) -> Array:
        spread = np.zeros(len(candidates), values.dtype)
        spread[read] = values
        return spread

    facts: dict[str, Any] = {"groups": np.full(len(candidates), GROUP_BIT["aromatic carbon"])}
    if molecules is not None:
        facts["groups"] = for_all(molecules["groups"].astype(np.int64))
        failing = read[~molecules.passes(job)]
        candidates = candidates.with_columns(
            candidates["reason"].scatter(failing, "outside the job's filters")
        )
        if library.may_repeat:
            facts["key_high"], facts["key_low"] = map(for_all, key_words(molecules.skeletons).T)
        if job.select:
            facts["perron_root"] = for_all(molecules["perron_root"])
            facts["size"] = for_all(molecules[size_column(job.select_within)])
    candidates, facts["charges"], facts["omitted"] = assign_charges(
        candidates, facts["groups"], context.coverage, job.charges
    )
    sizes = (
        np.full(len(candidates), _USUAL_SIZE)
        if molecules is None
        else for_all(molecules.skeletons.sizes)
    )
    facts["seconds"] = _seconds_per_spectrum(context.coverage, facts["groups"], sizes)
    if library.has_rows:
        facts["input_line"] = candidates["input_line"]
    context.put(FACTS, index, pl.DataFrame(facts))
    context.put(CANDIDATES, index, candidates)
    user_columns = {
        name: dtype
        for name, dtype in candidates.schema.items()
        if name.startswith(USER_PREFIX) or name in DERIVATIVE_COLUMNS
    }
    return Surveyed(len(candidates), int(np.count_nonzero(facts["charges"])), user_columns)


def _seconds_per_spectrum(coverage: Coverage | None, groups: Array, sizes: Array) -> Array:
    """Roughly, as in docs/benchmarks.md. It decides only whether a cluster is worth starting."""
    is_physics = coverage is not None and coverage.goes_to_physics(groups, sizes, True).any(axis=1)
    of_physics = 2e-4 + 7e-4 * (sizes / _USUAL_SIZE) ** 2.8
    return np.where(is_physics, of_physics, 2e-5 * sizes / _USUAL_SIZE).astype(np.float32)


def assign_charges(
    candidates: pl.DataFrame,
    groups: Array,
    coverage: Coverage | None,
    given: Sequence[int] | None,
    default: Sequence[int] | None = None,
) -> tuple[pl.DataFrame, Array, Array]:
    """Return the candidates with new reasons, the charges to compute, and those to omit.

    A row's own charge is honoured. Other rows get the `given` charges, or else the `default`
    ones, or else all that the model has.
    """
    usual = given or default or (coverage.charges if coverage else CHARGES)
    wanted = np.full(len(candidates), charge_sets.mask_of(usual), np.uint8)
    if "stated_charge" in candidates.columns:
        stated = pl.col("stated_charge")
        allowed = list(given or CHARGES)
        limit = "conflicts with the charges that were asked for" if given else "is outside -1 to 2"
        conflict = pl.when(~stated.is_in(allowed)).then(
            pl.format(f"its charge of {{}} {limit}", stated)
        )
        candidates = candidates.with_columns(reason=pl.coalesce("reason", conflict))
        own = charge_sets.masks_of(
            candidates["stated_charge"].to_numpy()[:, None] == np.array(CHARGES)
        )
        wanted = np.where(own > 0, own, wanted)
    wanted *= candidates["reason"].is_null().to_numpy()
    if coverage is None:
        return candidates, wanted, np.zeros_like(wanted)
    charges = wanted & charge_sets.masks_of(coverage.known_charges(groups))
    unknown = np.flatnonzero((wanted > 0) & (charges == 0))
    # The neutral has the widest domain, so its reason says most about a molecule.
    telling = [
        0 if mask & charge_sets.mask_of([0]) else CHARGES[int(mask).bit_length() - 1]
        for mask in wanted[unknown]
    ]
    reasons = [coverage.reason(groups[row], q) for row, q in zip(unknown, telling, strict=True)]
    candidates = candidates.with_columns(
        candidates["reason"].scatter(unknown, pl.Series(reasons, dtype=pl.String))
    )
    return candidates, charges, wanted & ~charges


def omitted_reasons(coverage: Coverage, groups: Array, omitted: Array) -> pl.DataFrame:
    """One row for each omitted charge: the candidate's position, the charge, and the reason."""
    positions, charges = charge_sets.expand(omitted)
    cases = list(zip(groups[positions].tolist(), charges.tolist(), strict=True))
    reasons = {case: coverage.reason(*case) for case in set(cases)}
    return pl.DataFrame(
        {"position": positions, "charge": charges, "reason": [reasons[case] for case in cases]},
        {"position": pl.Int64, "charge": pl.Int32, "reason": pl.String},
    )
