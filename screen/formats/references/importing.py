"""Building one clean training table from any mix of sources."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from schemas.errors import InputError, refuse_options
from schemas.grid import EDGES
from schemas.limits import CHARGES
from schemas.references import REFERENCE_COLUMNS
from screen.formats.references.pahdb_xml import read_pahdb
from screen.formats.references.table import (
    read_table,
    spectrum_problem,
    with_binned_lines,
    with_identity,
)
from screen.formats.text import suffix_of
from screen.spectra.levels import spelt_level
from screen.structures.checks import accept_smiles
from screen.structures.connectivity import smiles_from_geometry
from screen.structures.molecules import Molecules
from screen.support.extras import require_extra
from screen.support.progress import Report, silent

_ROWS_PER_FRAME = 500
_SCHEMA = pl.Schema(dict(REFERENCE_COLUMNS) | {"problem": pl.String()})
# One or two saturated ring carbons make protonated PAHs and fluorenes, which PAHdb counts as
# ordinary.
_MAX_SATURATED_CARBONS = 2
_BIN_WIDTHS = (1.0, 200.0)


@dataclass(frozen=True)
class Imported:
    """`dropped` has source, source_id and reason.

    `scale_factors` is by level, for program outputs.
    """

    table: pl.DataFrame
    dropped: pl.DataFrame
    bin_width: float
    scale_factors: dict[str, tuple[float, ...]]


def import_references(
    paths: Sequence[Path],
    scale: Sequence[float] | None = None,
    level: str | None = None,
    bin_width: float | str | None = None,
    exclusions: bool = True,
    report: Report = silent,
) -> Imported:
    """`scale` and `level` apply to Gaussian and ORCA outputs.

    `bin_width` is in cm⁻¹, or "knuth".
    """
    if scale and (len(scale) not in (1, 3) or not all(0.5 < factor < 1.5 for factor in scale)):
        raise InputError("scale takes one factor near 1, or three: below 1111, to 2500, and above")
    width = _checked_width(bin_width)
    scale_factors: dict[str, tuple[float, ...]] = {}
    frames = [pl.DataFrame(schema=_SCHEMA)]
    n_rows = 0
    for path in paths:
        for frame in _read(
            path, tuple(scale) if scale else None, level and spelt_level(level), scale_factors
        ):
            frames.append(frame)
            n_rows += len(frame)
            report("rows read", n_rows, None)
    rows = pl.concat(frames).with_row_index("position")
    if not any(suffix_of(path) not in (".parquet", ".xml") for path in paths):
        refuse_options(
            "is for Gaussian and ORCA outputs, and there is none", scale=scale, level=level
        )
    if level and scale_factors and spelt_level(level) not in scale_factors:
        stated = ", ".join(scale_factors)
        raise InputError(
            f"--level is for outputs that do not state theirs, and these state {stated}"
        )
    if rows["wavenumbers"].is_null().all() and len(rows):
        refuse_options("is for line lists, and these sources have none", bin_width=bin_width)
    accepted = accept_smiles(rows["smiles"].fill_null("").to_list())
    unread = pl.Series(
        [accepted.problems.get(index) for index in range(len(rows))], dtype=pl.String
    )
    rows = rows.with_columns(problem=pl.coalesce("problem", pl.lit(unread)))
    read = with_identity(rows[accepted.positions], accepted.molecules)
    problem = pl.coalesce(
        "problem", _exclusion(read, accepted.molecules, exclusions), spectrum_problem()
    )
    read = _without_duplicates(read.with_columns(problem=problem))
    table = read.filter(pl.col("problem").is_null()).select(*REFERENCE_COLUMNS)
    dropped = pl.concat(
        part.select("position", "source", "source_id", reason="problem").drop_nulls("reason")
        for part in (rows.filter(unread.is_not_null()), read)
    ).sort("position")
    if table.is_empty():
        why = f": {dropped['source_id'][0]}: {dropped['reason'][0]}" if len(dropped) else ""
        raise InputError(f"no usable spectrum among {len(rows):,}{why}")
    edges = _edges(table, width)
    return Imported(
        with_binned_lines(table, edges),
        dropped.drop("position"),
        float(edges[1] - edges[0]),
        scale_factors,
    )


def _read(
    path: Path,
    scale: tuple[float, ...] | None,
    level: str | None,
    used: dict[str, tuple[float, ...]],
) -> Iterator[pl.DataFrame]:
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    suffix = suffix_of(path)
    if suffix == ".parquet":
        yield read_table(path)
    elif suffix == ".xml":
        species = map(_with_smiles, read_pahdb(path))
        while rows := list(islice(species, _ROWS_PER_FRAME)):
            yield _frame(rows)
    else:
        require_extra("outputs", "cclib")
        from screen.formats.references.program_output import read_output

        rows = read_output(path, scale, level)
        used |= {row["level"] or "unknown": row["scale"] for row in rows if "scale" in row}
        yield _frame(map(_with_smiles, rows))


def _with_smiles(row: dict[str, Any]) -> dict[str, Any]:
    if "problem" in row:
        return row
    wavenumbers = row["wavenumbers"]
    intensities = row["intensities"]
    if len(wavenumbers) != len(intensities) or not np.isfinite([wavenumbers, intensities]).all():
        return row | {"problem": "a line lacks its frequency or intensity"}
    if not intensities.any() or intensities.min() < 0:
        return row | {"problem": "no intensities, or a negative one"}
    try:
        return row | {
            "smiles": smiles_from_geometry(row["atomic_numbers"], row["coordinates"]),
            "absolute": True,
        }
    except InputError as error:
        return row | {"problem": str(error)}


def _frame(rows: Iterable[dict[str, Any]]) -> pl.DataFrame:
    plain = [
        {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in row.items() if k in _SCHEMA}
        for row in rows
    ]
    return pl.DataFrame(plain, _SCHEMA)


def _exclusion(rows: pl.DataFrame, molecules: Molecules, papers: bool) -> pl.Expr:
    n_radicals = pl.Series(molecules["n_radicals"])
    is_open_singlet = (
        (pl.col("charge") == 0)
        & (pl.col("multiplicity") == 1)
        & (n_radicals > 0)
        & (n_radicals % 2 == 0)
    )
    rules: dict[str, Any] = {
        "charge outside -1 to 2": ~pl.col("charge").is_in(CHARGES),
        "imaginary mode": pl.col("wavenumbers").list.min() < 0,
        "computed as a singlet, but has no Kekulé structure": is_open_singlet,
    }
    if papers:
        rules["dehydrogenated"] = pl.Series(molecules["n_missing_hydrogens"] > 0)
        rules["hyper-hydrogenated"] = pl.Series(molecules["n_saturated"] > _MAX_SATURATED_CARBONS)
    return pl.coalesce(pl.when(rule).then(pl.lit(reason)) for reason, rule in rules.items())


def _without_duplicates(rows: pl.DataFrame) -> pl.DataFrame:
    """Of one molecule in one charge at one level, keep one row.

    That is the fullest, then the spin state of lowest energy, and then the first. Dipole
    derivatives say something that no spectrum does, so their rows only repeat each other.
    """
    has_lines = pl.col("wavenumbers").is_not_null()
    has_dipoles = pl.col("dipole_derivatives").is_not_null()
    same = ("structure_key", "charge", "level", "kind", has_dipoles, pl.col("problem").is_null())
    energy = pl.col("energy_hartree").fill_null(np.inf).min().over(*same, "multiplicity")
    merits = (~has_lines, ~pl.col("absolute"), "spin_state_energy", "position")
    best = pl.col("position").sort_by(merits).first().over(same)
    best_spin = pl.col("multiplicity").sort_by(merits).first().over(same)
    reason = (
        pl.when(pl.col("position") == best)
        .then(None)
        .when(pl.col("multiplicity") != best_spin)
        .then(pl.lit("another spin state of it is kept"))
        .otherwise(pl.lit("duplicate"))
    )
    return rows.with_columns(spin_state_energy=energy).with_columns(
        problem=pl.coalesce("problem", reason)
    )


def _checked_width(width: float | str | None) -> float | str | None:
    if width is None or str(width).lower() == "knuth":
        return width and "knuth"
    try:
        if _BIN_WIDTHS[0] <= float(width) <= _BIN_WIDTHS[1]:
            return float(width)
    except ValueError:
        pass
    raise InputError(
        f"the bin width must be knuth, or {_BIN_WIDTHS[0]:g} to {_BIN_WIDTHS[1]:g} cm⁻¹"
    )


def _edges(table: pl.DataFrame, width: float | str | None) -> np.ndarray:
    if width is None:
        return EDGES
    if width == "knuth":
        from astropy.stats import knuth_bin_width

        lines = table["wavenumbers"].explode().drop_nulls().to_numpy()
        if len(lines) < 4:
            raise InputError("Knuth's rule needs at least four lines")
        width = float(np.clip(knuth_bin_width(lines, quiet=True), *_BIN_WIDTHS))
    return np.arange(EDGES[0], EDGES[-1] + float(width), float(width))
