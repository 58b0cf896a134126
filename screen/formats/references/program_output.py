"""Frequency calculations from Gaussian and ORCA, through cclib.

One output may hold several jobs, and cclib would mix their charges, levels and frequencies. So
the text is cut into jobs first, and each is read alone.
"""

import io
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cclib
import numpy as np
from cclib.parser.utils import convertor
from rdkit import Chem

from schemas.convention import scale_wavenumbers
from schemas.errors import InputError
from screen.spectra.levels import KNOWN_SCALE_FACTORS, level_name

# The diagnostics paper's single factor for B3LYP with a small basis. The report names it.
_TYPICAL_SCALE = (0.9578,)
_FUNCTIONAL = re.compile(r"b3\w+|bp86|blyp|pbe0?|tpssh?|m06|cam-|wb97", re.IGNORECASE)
_NO_FREQUENCIES = "the output has no frequencies: it is truncated, or not a frequency job"

_GAUSSIAN_JOB_END = re.compile(
    r"^ (?:Normal termination of|Error termination via).*\n", re.MULTILINE
)
_GAUSSIAN_ROUTE = re.compile(r"^ #.*?(?=^ -{5})", re.MULTILINE | re.DOTALL)
_GAUSSIAN_MASS = re.compile(r"^ Atom +\d+ has atomic number +\d+ and mass +(\S+)", re.MULTILINE)
_ORCA_JOB_START = re.compile(r"^.*(?:JOB NUMBER|COMPOUND JOB) +\d+.*\n", re.MULTILINE)
_ORCA_INPUT_LINE = re.compile(r"^\| *\d+> ?(.*)\n", re.MULTILINE)
_ORCA_NEW_JOB = re.compile(r"\$new_job", re.IGNORECASE)
_ORCA_SCALE = re.compile(r"Scaling factor for frequencies += +(\S+)")
_DISPERSION = re.compile(r"\b(?:g?d[234](?:bj|zero)?)\b", re.IGNORECASE)
_SOLVENT = re.compile(r"\b(?:scrf(?! ?= ?check)|cpcm|smd|cosmo)\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Job:
    """`request` is the job's route or input, and is empty where that is not known."""

    output: str
    request: str


def read_output(
    path: Path, scale: tuple[float, ...] | None, level: str | None
) -> list[dict[str, Any]]:
    """One row for each job with frequencies, or else one row with a `problem`.

    `level` is for jobs that do not state their own.
    """
    # cclib would fetch a URL for a string that looks like one, so it gets a resolved path.
    reader = cclib.io.ccopen(str(path.resolve()), loglevel=logging.CRITICAL)
    if not isinstance(reader, cclib.parser.Gaussian | cclib.parser.ORCA):
        raise InputError(f"{path} is not PAHdb XML, a Parquet table, or a Gaussian or ORCA output")
    text = "".join(reader.inputfile)
    reader.inputfile.close()
    jobs = _orca_jobs(text) if isinstance(reader, cclib.parser.ORCA) else _gaussian_jobs(text)
    rows = [_row(type(reader), job, scale, level) for job in jobs] or [{"problem": _NO_FREQUENCIES}]
    source = {"source": type(reader).__name__.lower(), "kind": "dft"}
    return [
        row | source | {"source_id": f"{path.name}, job {number}" if len(rows) > 1 else path.name}
        for number, row in enumerate(rows, 1)
    ]


def _gaussian_jobs(text: str) -> list[_Job]:
    jobs = []
    request = ""
    for output in _GAUSSIAN_JOB_END.split(text):
        route = _GAUSSIAN_ROUTE.search(output)
        # Gaussian folds a route at any character.
        own = route[0].replace("\n ", "") if route else ""
        # Gaussian writes the route of the second step of `opt freq`, without its other terms.
        request = f"{own} {request}" if "genchk" in own.lower() else own
        if "Harmonic frequencies" in output:
            jobs.append(_Job(output, request))
    return jobs


def _orca_jobs(text: str) -> list[_Job]:
    heading, *outputs = _ORCA_JOB_START.split(text)
    requests = _ORCA_NEW_JOB.split("\n".join(_ORCA_INPUT_LINE.findall(heading)))
    if not outputs:
        jobs = [_Job(heading, requests[0])]
    else:
        # cclib needs the program's version, which only the heading has.
        version = heading.partition("INPUT FILE")[0]
        requests = requests if len(requests) >= len(outputs) else [""] * len(outputs)
        jobs = [
            _Job(version + own, request) for own, request in zip(outputs, requests, strict=False)
        ]
    return [job for job in jobs if "VIBRATIONAL FREQUENCIES" in job.output]


def _row(
    parser: Any, job: _Job, scale: tuple[float, ...] | None, level: str | None
) -> dict[str, Any]:
    try:
        data = parser(io.StringIO(job.output), loglevel=logging.CRITICAL).parse()
    # cclib raises whatever a cut-off table happens to cause.
    except Exception as error:
        return {"problem": f"the output is truncated or damaged ({type(error).__name__})"}
    if problem := _problem(data, job):
        return {"problem": problem}
    stated = _stated_level(data.metadata, job.request)
    factors = scale or KNOWN_SCALE_FACTORS.get(stated or level or "") or _TYPICAL_SCALE
    already_applied = float((_ORCA_SCALE.findall(job.output) or [1])[-1])
    energies = getattr(data, "scfenergies", np.empty(0))
    return {
        "charge": int(data.charge),
        "multiplicity": int(data.mult),
        "level": stated or level,
        "energy_hartree": convertor(energies[-1], "eV", "hartree") if len(energies) else None,
        "atomic_numbers": data.atomnos,
        "coordinates": data.atomcoords[-1],
        "wavenumbers": scale_wavenumbers(data.vibfreqs / already_applied, factors),
        "intensities": data.vibirs,
        "scale": factors,
    }


def _problem(data: Any, job: _Job) -> str | None:
    if not hasattr(data, "vibfreqs") or not hasattr(data, "vibirs"):
        return _NO_FREQUENCIES
    if not all(hasattr(data, name) for name in ("charge", "mult", "atomcoords")):
        return "the frequency job states no charge or no geometry"
    if len(data.vibfreqs) < 3 * data.natom - 6 or len(data.vibirs) != len(data.vibfreqs):
        return "the output is truncated: it lists only some of the modes"
    masses = _GAUSSIAN_MASS.findall(job.output) or getattr(data, "atommasses", [])
    common = map(Chem.GetPeriodicTable().GetMostCommonIsotopeMass, data.atomnos.tolist())
    for mass, usual in zip(np.array(masses, float)[-data.natom :], common, strict=False):
        if abs(mass - usual) > 0.5:
            return "has a rare isotope, such as deuterium, and only the common ones are modelled"
    return None


def _stated_level(metadata: dict[str, Any], request: str) -> str | None:
    """ORCA names its functional only in its input, and so too a basis that is written out."""
    keywords = " ".join(re.findall(r"^\s*!([^#\n]*)", request, re.MULTILINE))
    is_orca = metadata["package"] == "ORCA"
    named = next(filter(_FUNCTIONAL.match, keywords.split()), None)
    basis = request if "%basis" in request.lower() else metadata.get("basis_set")
    level = level_name(
        metadata.get("functional") or named, f"{basis} {keywords if is_orca else request}"
    )
    if level is None:
        return None
    # With either of these, the job is not at the plain level that PAHdb's factors are for.
    terms = keywords if is_orca else request
    if (dispersion := _DISPERSION.search(terms)) and "-d" not in level.partition("/")[0]:
        level = level.replace("/", f"-{dispersion[0].lower().removeprefix('g')}/", 1)
    return f"{level} in solvent" if _SOLVENT.search(terms) else level
