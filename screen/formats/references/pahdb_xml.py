"""Streaming NASA's PAHdb XML files, theoretical and laboratory."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from schemas.errors import InputError
from screen.spectra.levels import level_name

_KINDS = {"theoretical": "dft", "experimental": "laboratory"}


def read_pahdb(path: Path) -> Iterator[dict[str, Any]]:
    """One row a species. Its frequencies are already scaled."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    n_species = 0
    try:
        with opener(path, "rb") as file:
            _, root = next(ElementTree.iterparse(file, ("start",)))
            namespace, flavour = _flavour(path, root)
            source = f"pahdb-{flavour}-{root.get('version', 'unknown')}"
            file.seek(0)
            for _, element in ElementTree.iterparse(file):
                if element.tag == f"{namespace}specie":
                    n_species += 1
                    identity = {
                        "source": source,
                        "source_id": element.get("uid"),
                        "kind": _KINDS[flavour],
                    }
                    yield identity | _species(element, namespace)
                    element.clear()
    except (ElementTree.ParseError, EOFError, gzip.BadGzipFile) as error:
        raise InputError(
            f"{path} is truncated, or is not XML: {error}, after {n_species:,} species"
        ) from None


def _flavour(path: Path, root: ElementTree.Element) -> tuple[str, str]:
    namespace, brace, name = root.tag.rpartition("}")
    flavour = root.get("database", "")
    if name != "pahdatabase":
        raise InputError(f"{path} is not a PAHdb file: its root is <{name}>, not <pahdatabase>")
    if flavour not in _KINDS:
        raise InputError(
            f"{path} is PAHdb's {flavour!r} flavour. Only the theoretical and experimental files "
            "hold harmonic or measured spectra of single molecules"
        )
    return namespace + brace, flavour


def _species(specie: ElementTree.Element, namespace: str) -> dict[str, Any]:
    def numbers(parent: str, tag: str) -> np.ndarray:
        holder = specie.find(namespace + parent)
        return np.array(
            [] if holder is None else [item.text for item in holder.iter(namespace + tag)], float
        )

    multiplicity = (specie.findtext(f"{namespace}symmetry") or "").strip().partition("-")[0]
    routes = " ".join(comment.text or "" for comment in specie.iter(f"{namespace}comment"))
    method = specie.findtext(f"{namespace}method")
    # Our own export must never come back as a reference.
    if method == "predicted":
        return {"problem": "predicted, not calculated"}
    try:
        return {
            "charge": int(specie.findtext(f"{namespace}charge") or ""),
            "multiplicity": int(multiplicity) if multiplicity.isdecimal() else None,
            "level": level_name(method, routes),
            "atomic_numbers": numbers("geometry", "type").astype(np.int32),
            "coordinates": np.column_stack([numbers("geometry", axis) for axis in "xyz"]),
            "wavenumbers": numbers("transitions", "frequency"),
            "intensities": numbers("transitions", "intensity"),
        }
    except ValueError:
        return {"problem": "a charge, coordinate or line is not a number"}
