"""Line lists in the XML layout of PAHdb's theoretical database, for NASA's own tools."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
import polars as pl
from rdkit import Chem

from schemas.convention import PAHDB_SCALE_BREAKS
from schemas.limits import CHARGES
from screen.formats.export.structures import with_geometries
from screen.spectra.binning import LineList
from screen.spectra.levels import KNOWN_SCALE_FACTORS
from screen.structures.geometry import Geometry
from screen.support.progress import Report

_NAMESPACE = "http://www.astrochemistry.org/pahdb/theoretical"
_OPENING = f"""<?xml version="1.0" encoding="UTF-8"?>
<pahdatabase xmlns="{_NAMESPACE}" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" \
xsi:schemaLocation="{_NAMESPACE} http://www.astrochemistry.org/pahdb/schemas/theoretical.xsd" \
database="theoretical" version="0.00" date="{{today}}" full="false">
 <comment>Written by pahscreen in PAHdb's layout. This is not NASA data. Line lists are predicted \
unless a species' comment says otherwise. Geometries are from a force field.</comment>
 <species>
"""
_KCAL_PER_MOL_PER_WAVENUMBER = 2.859144e-3


def write_pahdb(
    rows: pl.DataFrame, line_lists: list[LineList], predicted: bool, path: Path, report: Report
) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(_OPENING.format(today=date.today().isoformat()))
        for (row, geometry), lines in zip(with_geometries(rows, report), line_lists, strict=True):
            specie = _specie(row, geometry, lines, predicted)
            indent(specie, " ", 2)
            file.write(f"  {tostring(specie, 'unicode')}\n")
        file.write(" </species>\n</pahdatabase>\n")


def _specie(row: dict[str, Any], geometry: Geometry, lines: LineList, predicted: bool) -> Element:
    charge = row["charge"]
    specie = Element(
        "specie", uid=str(row["molecule_id"] * len(CHARGES) + CHARGES.index(charge) + 1)
    )
    origin = (
        "predicted by pahscreen's vibrational model, not computed by DFT"
        if predicted
        else "imported DFT"
    )
    comments = SubElement(specie, "comments")
    for kind, text in (
        ("name", row["name"]),
        ("generic", f"{origin}; at {row['level'] or 'an unknown level'}; {row['smiles']}"),
    ):
        SubElement(comments, "comment", type=kind).text = text
    masses = map(Chem.GetPeriodicTable().GetMostCommonIsotopeMass, geometry.atomic_numbers.tolist())
    atoms = Chem.MolFromSmiles(row["smiles"]).GetAtoms()
    carbons = Counter(atom.GetTotalNumHs() for atom in atoms if atom.GetSymbol() == "C")
    facts = {
        "formula": row["formula"] + ("+" if charge > 0 else "-") * abs(charge),
        "charge": charge,
        "symmetry": f"{row['multiplicity']}-A",
        "weight": f"{sum(masses):.8f}",
        "total_e": "0.00000000",
        "vib_e": f"{lines[0].sum() / 2 * _KCAL_PER_MOL_PER_WAVENUMBER:.8f}",
        "method": "predicted" if predicted else row["level"] or "DFT",
        **{name: row[name] for name in ("n_solo", "n_duo", "n_trio", "n_quartet", "n_quintet")},
        # As in PAHdb, these count hydrogens, and not groups.
        "n_ch": carbons[1],
        "n_ch2": 2 * carbons[2],
        "n_ch3": 3 * carbons[3],
        "n_chx": 0,
    }
    _add_children(specie, facts)
    listed_atoms = SubElement(specie, "geometry")
    for position, (number, place) in enumerate(
        zip(geometry.atomic_numbers, geometry.coordinates, strict=True), 1
    ):
        coordinates = {axis: f"{value:.8f}" for axis, value in zip("xyz", place, strict=True)}
        _add_children(
            SubElement(listed_atoms, "atom"), {"position": position, **coordinates, "type": number}
        )
    SubElement(specie, "transitions").extend(_modes(*lines, row["level"]))
    return specie


def _modes(
    wavenumbers: np.ndarray, intensities: np.ndarray, level: str | None
) -> Iterator[Element]:
    """As in PAHdb, frequencies are already scaled, and `scale` only records the factor.

    It is 1 where the level's factors are not known.
    """
    factors = np.broadcast_to(
        KNOWN_SCALE_FACTORS.get(level or "", 1.0), len(PAHDB_SCALE_BREAKS) + 1
    )
    regions = np.digitize(wavenumbers / factors[1], PAHDB_SCALE_BREAKS)
    for wavenumber, intensity, factor in zip(
        wavenumbers, intensities, factors[regions], strict=True
    ):
        mode = Element("mode")
        SubElement(mode, "frequency", scale=str(factor)).text = f"{wavenumber:.8f}"
        _add_children(mode, {"intensity": f"{intensity:.8f}", "symmetry": "A"})
        yield mode


def _add_children(parent: Element, values: dict[str, Any]) -> None:
    for tag, value in values.items():
        SubElement(parent, tag).text = str(value)
