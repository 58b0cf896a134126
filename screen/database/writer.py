"""Writing a database: claiming its folder, storing shards, and recording them."""

import contextlib
import io
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl

from schemas.errors import InputError
from schemas.manifest import FORMAT_VERSION, Manifest, Summary
from screen.database import layout
from screen.database.folder import Folder
from screen.database.lock import Renewal, exclusive, is_lock
from screen.database.spectra_store import encode_group, encode_shard
from screen.database.verify import damaged_files
from screen.support.arrays import Array
from screen.support.atomic import is_leftover

_SECONDS_BETWEEN_MANIFESTS = 1.0


def write_part(folder: Folder, table: str, index: int, frame: pl.DataFrame) -> dict[str, str]:
    """Store one Parquet file of a table. Return its name with its checksum."""
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="zstd", compression_level=1)
    name = layout.part_name(table, index)
    return {name: folder.write(name, buffer.getbuffer())}


def write_shard(
    folder: Folder,
    index: int,
    rows_per_shard: int,
    table: pl.DataFrame,
    shares: Array,
    totals: Array,
    lines: pl.DataFrame | None,
) -> dict[str, str]:
    """Store one shard's files, and return their checksums.

    The table goes last: whoever sees a row in plain Parquet can also read its spectrum.
    """
    encoded = encode_shard(index, rows_per_shard, shares, totals)
    files = {name: folder.write(name, data) for name, data in encoded.items()}
    if lines is not None:
        files |= write_part(folder, layout.LINES, index, lines)
    return files | write_part(folder, layout.TABLE, index, table)


class Writer:
    """The one process that keeps a database's manifest."""

    def __init__(self, folder: Folder, manifest: Manifest, renew_lock: Renewal) -> None:
        self.folder = folder
        self.manifest = manifest
        self._renew_lock = renew_lock
        self._written_at = 0.0

    @property
    def missing_shards(self) -> list[int]:
        return [
            index for index in range(self.manifest.n_shards) if index not in self.manifest.shards
        ]

    def confirm_lock(self) -> None:
        """Raise LockLostError if another job has taken the folder over."""
        self._renew_lock(self.folder.patience_seconds)

    def record_plan(self, summary: Summary, files: dict[str, str], schema: pl.Schema) -> list[str]:
        """Return the columns that shards must have: those of `schema` that earlier ones have."""
        offered = _described(schema)
        columns = self._columns_of_shards() or offered
        earlier = self.manifest.summary or summary
        if earlier.counts != summary.counts or not columns.items() <= offered.items():
            raise InputError(
                f"{self.folder} was started with another plan, by another version of pahscreen: "
                "choose a new output folder"
            )
        group = encode_group(summary.n_spectra, self.manifest.rows_per_shard)
        self.manifest.files = files | {
            name: self.folder.write(name, data) for name, data in group.items()
        }
        self.manifest.summary = summary
        self.manifest.columns = columns
        self.manifest.format_version = FORMAT_VERSION
        self.save()
        return list(columns)

    def _columns_of_shards(self) -> dict[str, str] | None:
        if self.manifest.columns or not self.manifest.shards:
            return self.manifest.columns
        # Format 1 does not record them.
        part = self.folder.read(layout.part_name(layout.TABLE, min(self.manifest.shards)))
        return _described(pl.read_parquet_schema(part))

    def record_shard(self, index: int, files: dict[str, str]) -> None:
        self.manifest.shards[index] = files
        if time.monotonic() - self._written_at >= _SECONDS_BETWEEN_MANIFESTS:
            self.save()

    def save(self) -> None:
        started = time.monotonic()
        self.confirm_lock()
        layout.write_manifest(self.folder, self.manifest)
        # A long manifest is written less often, and never takes more than a twentieth of the time.
        self._written_at = started + 20 * (time.monotonic() - started)

    def forget_damaged_files(self) -> None:
        damaged = damaged_files(self.folder, self.manifest)
        shards = self.manifest.shards.items()
        self.manifest.shards = {i: files for i, files in shards if damaged.keys().isdisjoint(files)}
        if damaged:
            self.manifest.complete = False
            self.save()

    def finish(self) -> None:
        self.confirm_lock()
        self.folder.remove(layout.WORK)
        for name in self.folder.names():
            if is_leftover(name):
                self.folder.remove(name)
        self.manifest.complete = True
        self.save()


def _described(schema: Mapping[str, pl.DataType]) -> dict[str, str]:
    return {name: str(dtype) for name, dtype in schema.items()}


@contextlib.contextmanager
def claim(folder: Folder, manifest: Manifest) -> Iterator[Writer]:
    """Start a database in a new folder, or take up the same job's in an existing one.

    Whatever happens, finished shards are recorded. A job that has none leaves nothing behind.
    """
    # A server that is away from the start is an error at once.
    _check_free_or_same(replace(folder, patience_seconds=0), manifest)
    existed = not folder.is_local or folder.exists("")
    try:
        with exclusive(folder) as lock:
            stored = _check_free_or_same(folder, manifest)
            writer = Writer(folder, stored or manifest, lock)
            writer.forget_damaged_files() if stored else writer.save()
            try:
                yield writer
            finally:
                _leave(writer)
    finally:
        if not existed and not folder.entries():
            folder.remove("")


def _leave(writer: Writer) -> None:
    """A job that has lost its lock touches nothing, and that loss is the error to report."""
    if writer.manifest.complete:
        return
    # The disk may be full, or the server away: that must not hide the job's own error.
    writer.folder = replace(writer.folder, patience_seconds=0)
    with contextlib.suppress(OSError, InputError):
        writer.confirm_lock()
        writer.folder.remove(layout.WORK)
        if writer.manifest.summary is not None:
            writer.save()
            return
        for name in (layout.REJECTED, layout.OMITTED_CHARGES, layout.SPECTRA, layout.MANIFEST):
            writer.folder.remove(name)


def _check_free_or_same(folder: Folder, manifest: Manifest) -> Manifest | None:
    """Return the stored manifest, if the folder holds this job."""
    if not folder.exists(layout.MANIFEST):
        if all(is_leftover(name) or is_lock(folder, name) for name in folder.entries()):
            return None
        raise InputError(f"{folder} exists, and is never overwritten: choose a new output folder")
    stored = layout.read_manifest(folder)
    # A model whose other engine was trained again gives the same spectra.
    is_same_engine = stored.engine_hash is not None and stored.engine_hash == manifest.engine_hash
    there, here = (
        own.job | {"model": is_same_engine or (own.model_hash and own.model_hash[:12])}
        for own in (stored, manifest)
    )
    if stored.model_hash is None:
        # Imported DFT has no engine, whatever the default was when its job began.
        there["engine"] = here.get("engine")
    if differences := [
        f"{name} is {there.get(name, 'not set')} there and {here.get(name, 'not set')} here"
        for name in sorted(there.keys() | here.keys())
        if there.get(name) != here.get(name)
    ]:
        raise InputError(
            f"{folder} exists and holds another job ({'; '.join(differences)}). "
            "It is never overwritten: choose a new output folder"
        )
    return stored
