"""SDF and XYZ files with clash-free 3D geometries: one record for each molecule and charge."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl
from rdkit import Chem

from screen.formats.export.smiles_list import record_names
from screen.structures.geometry import Geometry, embed
from screen.support.progress import Report

_FIELDS = ("molecule_id", "charge", "multiplicity", "formula", "structure_key")


def with_geometries(
    rows: pl.DataFrame, report: Report
) -> Iterator[tuple[dict[str, Any], Geometry]]:
    """A molecule's charges share one force-field geometry."""
    cached = lru_cache(maxsize=1024)(embed)
    named = rows.with_columns(name=record_names(rows), multiplicity=pl.col("n_unpaired") + 1)
    for index, row in enumerate(named.iter_rows(named=True)):
        report("geometries", index, len(rows))
        yield row, cached(row["smiles"])


def write_structures(rows: pl.DataFrame, path: Path, report: Report) -> None:
    record = _sdf_record if path.suffix.lower() == ".sdf" else _xyz_record
    with path.open("w", encoding="utf-8") as file:
        file.writelines(record(row, geometry) for row, geometry in with_geometries(rows, report))


def _xyz_record(row: dict[str, Any], geometry: Geometry) -> str:
    fields = " ".join(f"{name}={row[name]}" for name in _FIELDS)
    return f"{len(geometry.coordinates)}\n{fields} {row['name']}\n{geometry.xyz_lines()}\n"


def _sdf_record(row: dict[str, Any], geometry: Geometry) -> str:
    """The connection table is the neutral's. An ion's charge is spread out, so it is a field."""
    molecule = Chem.AddHs(Chem.MolFromSmiles(row["smiles"]))
    conformer = Chem.Conformer(molecule.GetNumAtoms())
    conformer.SetPositions(geometry.coordinates)
    molecule.AddConformer(conformer)
    molecule.SetProp("_Name", row["name"])
    fields = "".join(f">  <{name}>\n{row[name]}\n\n" for name in _FIELDS)
    return f"{Chem.MolToMolBlock(molecule, includeStereo=False)}{fields}$$$$\n"
