"""Frequency calculations from Gaussian and ORCA, through cclib."""

import logging
import re
from pathlib import Path
from typing import Any

import cclib

from schemas.convention import scale_wavenumbers
from schemas.errors import InputError
from screen.references.levels import KNOWN_SCALE_FACTORS, level_name

# The diagnostics paper's single factor for B3LYP with a small basis. The report names it.
_TYPICAL_SCALE = (0.9578,)
_FUNCTIONAL = re.compile(r"b3\w+|bp86|blyp|pbe0?|tpssh?|m06|cam-|wb97", re.IGNORECASE)


def read_output(path: Path, scale: tuple[float, ...] | None, level: str | None) -> dict[str, Any]:
    """One row. A job that is unfinished or has no frequencies is a row with a `problem`."""
    row: dict[str, Any] = {"source": "output", "source_id": path.name, "kind": "dft"}
    # cclib would fetch a URL for a string that looks like one, so it gets a resolved path.
    parser = cclib.io.ccopen(str(path.resolve()), loglevel=logging.CRITICAL)
    if not isinstance(parser, cclib.parser.logfileparser.Logfile):
        raise InputError(f"{path} is not PAHdb XML, a Parquet table, or a Gaussian or ORCA output")
    try:
        data = parser.parse()
    # cclib raises whatever a cut-off table happens to cause.
    except Exception as error:
        return row | {"problem": f"the output is truncated or damaged ({type(error).__name__})"}
    row["source"] = data.metadata["package"].lower()
    if not hasattr(data, "vibfreqs") or not hasattr(data, "vibirs"):
        return row | {
            "problem": "the output has no frequencies: it is truncated, or not a frequency job"
        }
    if len(data.vibfreqs) < 3 * data.natom - 6 or len(data.vibirs) != len(data.vibfreqs):
        return row | {"problem": "the output is truncated: it lists only some of the modes"}
    level = level or _stated_level(data.metadata)
    factors = scale or KNOWN_SCALE_FACTORS.get(level or "") or _TYPICAL_SCALE
    return row | {
        "charge": int(data.charge),
        "multiplicity": int(data.mult),
        "level": level,
        "atomic_numbers": data.atomnos,
        "coordinates": data.atomcoords[-1],
        "wavenumbers": scale_wavenumbers(data.vibfreqs, factors),
        "intensities": data.vibirs,
        "scale": factors,
    }


def _stated_level(metadata: dict[str, Any]) -> str | None:
    """ORCA names its functional only in its input, and so too a basis that is written out."""
    named = filter(_FUNCTIONAL.match, metadata.get("keywords", ()))
    text = metadata.get("input_file_contents", "")
    basis = text if "%basis" in text.lower() else metadata.get("basis_set")
    return level_name(metadata.get("functional") or next(named, None), basis)
