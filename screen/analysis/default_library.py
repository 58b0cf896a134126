"""The library that needs no database: plausible PAHs, predicted once by the physics engine."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from schemas.columns import EMITTER_COLUMNS
from schemas.engines import PHYSICS
from schemas.errors import InputError
from schemas.limits import CHARGES
from screen.analysis.library import COUNTS, FINE_EDGES, Library, emission_of_lines
from screen.analysis.treatment import USUAL_FIELDS
from screen.engines.model import Model
from screen.spectra.binning import line_tables
from screen.spectra.cascade import Emitters
from screen.spectra.fields import Field
from screen.support.arrays import Array
from screen.support.cache import cached_arrays
from screen.support.progress import Report

DEFAULT_CARBONS = (20, 150)
_CARBON_LIMITS = (10, 250)
# Part of each cache file's name. Raise it when the choice of molecules, or the cascade, changes.
_VERSION = 1
# Sizes are spread evenly in their logarithm, over this many ranges.
_N_SIZES = 12
# In each range: the sampler's options, and how many molecules are wanted.
_KINDS: tuple[tuple[dict[str, Any], int], ...] = (
    ({}, 66),
    ({"edge_nitrogen": (1, 1)}, 12),
    ({"inner_nitrogen": (1, 1)}, 22),
)
_DRAWS_PER_MOLECULE = 60
# In cm⁻¹. Past it, the engine says that it does not know the spectrum.
_MOST_EXPECTED_ERROR = 80.0


def default_library(
    model: Model, carbons: tuple[int, int], fields: Sequence[Field], report: Report
) -> Library:
    if not (
        _CARBON_LIMITS[0] <= carbons[0] and 1.5 * carbons[0] <= carbons[1] <= _CARBON_LIMITS[1]
    ):
        raise InputError(
            "the library's carbons must lie within {}:{}, and span a factor of 1.5".format(
                *_CARBON_LIMITS
            )
        )
    low, high = map(int, carbons)
    identity = (_VERSION, low, high, model.engine_hash(PHYSICS))
    arrays = cached_arrays("library", identity, partial(_build, model, (low, high), report))
    table = pl.DataFrame({name: arrays[name] for name in ("molecule_id", *COUNTS)})
    for name in ("formula", "smiles"):
        table = table.with_columns(pl.Series(name, arrays[name].tobytes().decode().split()))
    emitted = [
        arrays[field.name] if field in USUAL_FIELDS else _emission(arrays, field)
        for field in fields
    ]
    name = f"{len(table):,} predicted spectra of {low} to {high} carbons"
    return Library(name, table, emitted, len(table))


def _emission(arrays: dict[str, Array], field: Field) -> Array:
    counts = pl.DataFrame({name: arrays[name] for name in COUNTS})
    emitters = Emitters.of(counts.select(EMITTER_COLUMNS))
    emitted = np.empty((len(counts), len(FINE_EDGES)), np.float32)
    stored = (arrays[name] for name in ("n_lines", "wavenumbers", "intensities"))
    for lines in line_tables(np.arange(len(counts)), *stored):
        emitted[lines.rows] = emission_of_lines(lines, emitters, field)
    return emitted


def _build(model: Model, carbons: tuple[int, int], report: Report) -> dict[str, Array]:
    bounds = np.geomspace(carbons[0], carbons[1] + 1, _N_SIZES + 1).round().astype(int)
    parts = []
    for done, (low, end) in enumerate(pairwise(bounds)):
        report("building the library, once", done, _N_SIZES)
        if low < end:
            parts.append(_predicted(model, (int(low), int(end) - 1)))
    report("building the library, once", _N_SIZES, _N_SIZES)
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    is_new = np.append(True, arrays["smiles"][1:] != arrays["smiles"][:-1])
    arrays["molecule_id"] = is_new.cumsum() - 1
    for name in ("formula", "smiles"):
        arrays[name] = np.frombuffer(" ".join(arrays[name]).encode(), np.uint8)
    return arrays | {field.name: _emission(arrays, field) for field in USUAL_FIELDS}


def _predicted(model: Model, carbons: tuple[int, int]) -> dict[str, Array]:
    """Flat molecules with no more unpaired electrons than they must have, in each known charge."""
    from screen.engines.prediction import predict_rows
    from screen.structures.molecules import Molecules
    from screen.structures.sampling import Sampler
    from screen.structures.skeletons import Skeletons

    parts = []
    for options, count in _KINDS:
        numbers = np.arange(_DRAWS_PER_MOLECULE * count)
        drawn = Molecules(Sampler(0, carbons, **options).draw(numbers)[0])
        distinct = np.sort(np.unique(drawn.structure_key, return_index=True)[1])
        is_plausible = drawn["planar"] & (drawn["n_radicals"] <= 1)
        parts.append(drawn.skeletons.take(distinct[is_plausible[distinct]][:count]))
    molecules = Molecules(Skeletons.join(parts))
    rows, charges = np.nonzero(model.coverage(PHYSICS).known_charges(molecules["groups"]))
    spectra = predict_rows(molecules, rows, charges + CHARGES[0], model, PHYSICS, None)
    spectra = spectra.take(spectra.absolute & ~(spectra.expected_error > _MOST_EXPECTED_ERROR))
    if not spectra.lines:
        raise InputError("a library needs a model with absolute intensities")
    wavenumbers, intensities = zip(*spectra.lines, strict=True)
    return {name: getattr(spectra, name) for name in ("formula", "smiles", *COUNTS)} | {
        "n_lines": np.array(list(map(len, wavenumbers))),
        "wavenumbers": np.concatenate(wavenumbers),
        "intensities": np.concatenate(intensities),
    }
