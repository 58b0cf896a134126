"""Joining databases into one."""

import json
import tempfile
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl

from schemas.columns import MOLECULE_COLUMNS, ORIGIN_COLUMNS, TABLE_COLUMNS
from schemas.errors import InputError
from schemas.manifest import Manifest, Summary
from screen.database.copying import StoredRows
from screen.database.folder import Folder, checksum
from screen.database.reader import Reader, UnfinishedDatabaseWarning
from screen.database.writer import claim
from screen.pipeline.merge_plan import MergePlan
from screen.support.allocation import count_cpus
from screen.support.progress import Report, silent

# Each thread holds a shard's spectra a few times over.
_MAX_THREADS = 4
_ORIGIN, _ORIGIN_ID = ORIGIN_COLUMNS


def merge(locations: Sequence[str | Path], out: str | Path, report: Report = silent) -> Summary:
    """Write a database with each molecule, charge and level of these databases once.

    DFT is preferred to physics, physics to the MLP, and then the earlier database. The columns
    `origin` and `origin_molecule_id` say where a row came from. The same call resumes.
    """
    folder = Folder.at(out)
    sources = _sources([locations] if isinstance(locations, str | Path) else locations, folder)
    manifest = _manifest(sources)
    size = manifest.rows_per_shard
    schema = _common_schema(sources)
    with (
        claim(folder, manifest) as writer,
        tempfile.TemporaryDirectory(prefix="pahscreen-") as scratch,
    ):
        if writer.manifest.complete and writer.manifest.summary:
            return writer.manifest.summary
        plan = MergePlan(list(sources.values()), Path(scratch), report)
        summary = Summary(
            n_molecules=plan.n_molecules,
            n_spectra=len(plan.kept),
            n_duplicates=len(plan.molecule_ids) - len(plan.kept),
        )
        schema = pl.Schema({name: schema[name] for name in writer.record_plan(summary, {}, schema)})

        def write(index: int) -> dict[str, str]:
            rows = np.array(plan.kept[index * size : (index + 1) * size])
            by_source = np.split(rows, np.searchsorted(rows, plan.first_rows[1:-1]))
            parts = [
                _read(name, source, pl.Series(own - first), plan.molecule_ids[own], schema)
                for (name, source), own, first in zip(
                    sources.items(), by_source, plan.first_rows, strict=False
                )
                if len(own)
            ]
            return StoredRows.join(parts).write(folder, index, size)

        missing = iter(writer.missing_shards)
        n_threads = min(count_cpus(), _MAX_THREADS)
        with ThreadPoolExecutor(n_threads) as threads:
            while wave := list(islice(missing, 4 * n_threads)):
                for index, files in zip(wave, threads.map(write, wave), strict=True):
                    writer.record_shard(index, files)
                    n_done = min(len(writer.manifest.shards) * size, summary.n_spectra)
                    report("spectra", n_done, summary.n_spectra)
        writer.finish()
    return summary


def _sources(locations: Sequence[str | Path], out: Folder) -> dict[str, Reader]:
    """By name: as much of the end of each path as tells them apart."""
    with warnings.catch_warnings(action="ignore", category=UnfinishedDatabaseWarning):
        readers = list({reader.folder: reader for reader in map(Reader, locations)}.values())
    if not readers:
        raise InputError("name the databases to merge")
    for reader in readers:
        if PurePosixPath(out.root).is_relative_to(reader.folder.root):
            raise InputError(f"{reader.folder} is being merged: choose a new output folder")
        if not reader.manifest.complete or reader.verify():
            raise InputError(f"{reader.folder} is unfinished or damaged: run its job again first")
    paths = [reader.folder.root.split("/") for reader in readers]
    depth = 1
    while len({tuple(path[-depth:]) for path in paths}) < len(paths):
        depth += 1
    return {"/".join(path[-depth:]): each for path, each in zip(paths, readers, strict=True)}


def _manifest(sources: dict[str, Reader]) -> Manifest:
    manifests = [source.manifest for source in sources.values()]
    first = manifests[0]
    if any(
        (each.band_windows_um, each.emission_energy_ev)
        != (first.band_windows_um, first.emission_energy_ev)
        for each in manifests
    ):
        raise InputError("these databases measure their band columns differently")
    origins = [
        {_ORIGIN: name, "contents_sha256": checksum(json.dumps(each.checksums()).encode())}
        | each.model_dump(include={"job", "model_hash", "frequency_convention"})
        for name, each in zip(sources, manifests, strict=True)
    ]
    models = sorted({each.model_hash for each in manifests if each.model_hash})
    conventions = dict.fromkeys(each.frequency_convention for each in manifests)
    return Manifest(
        job={"merge": origins},
        model_hash=checksum("".join(models).encode()) if models[1:] else next(iter(models), None),
        frequency_convention="; or ".join(conventions),
        band_windows_um=first.band_windows_um,
        emission_energy_ev=first.emission_energy_ev,
        rows_per_shard=max(each.rows_per_shard for each in manifests),
    )


def _common_schema(sources: dict[str, Reader]) -> pl.Schema:
    """Every column of any source. One whose type differs between them becomes text."""
    schema = dict(TABLE_COLUMNS) | {_ORIGIN: pl.String(), _ORIGIN_ID: pl.Int64()}
    for source in sources.values():
        for name, dtype in source.schema.items():
            if schema.setdefault(name, dtype) == dtype or name in TABLE_COLUMNS:
                continue
            if dtype.is_nested() or schema[name].is_nested():
                raise InputError(f"the column {name} has types that cannot be joined")
            schema[name] = pl.String()
    return pl.Schema(schema)


def _read(
    name: str, source: Reader, rows: pl.Series, molecule_ids: np.ndarray, schema: pl.Schema
) -> StoredRows:
    table = source.rows(rows)
    if _ORIGIN not in table.columns:
        table = table.with_columns(
            pl.lit(name).alias(_ORIGIN), pl.col("molecule_id").alias(_ORIGIN_ID)
        )
    if lacking := [column for column in MOLECULE_COLUMNS if column not in table.columns]:
        table = table.hstack(_described(table["smiles"], lacking))
    table = table.with_columns(molecule_id=molecule_ids)
    columns = (
        (table[column] if column in table.columns else pl.repeat(None, len(table), eager=True))
        .cast(dtype)
        .alias(column)
        for column, dtype in schema.items()
    )
    return StoredRows.read(source, pl.DataFrame(columns))


def _described(smiles: pl.Series, columns: list[str]) -> pl.DataFrame:
    """The columns that an older database lacks."""
    from screen.pipeline.shard import molecule_table
    from screen.structures.checks import require_smiles

    runs = smiles.rle()
    molecules = require_smiles(runs.struct["value"].to_list(), only_pahs=False).molecules
    return molecule_table(molecules, columns)[smiles.rle_id()]
