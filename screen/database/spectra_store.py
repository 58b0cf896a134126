"""The Zarr group of spectra: each band as uint16 shares, with its total beside it."""

from typing import Any

import numpy as np
import zarr
from zarr.codecs import ZstdCodec
from zarr.storage import MemoryStore

from schemas.errors import InputError
from schemas.grid import BAND_NAMES, BAND_OF_BIN, CENTRES, EDGES, N_BINS
from screen.database.folder import Folder
from screen.database.layout import SPECTRA
from screen.support.arrays import Array

SHARE_SCALE = 65535
# Reading one spectrum decompresses one chunk. A shard is one file, of whole chunks.
_ROWS_PER_CHUNK = 2048
_ROWS_PER_CHECK = 32
# Zarr's default pipeline schedules every chunk on one event loop, so threads gain nothing.
_FAST_READING = {"codec_pipeline.path": "zarr.core.codec_pipeline.FusedCodecPipeline"}


def quantise(shares: Array) -> Array:
    stored = np.empty(shares.shape, np.uint16)
    # A whole shard's temporaries would be fresh memory, which costs more than the arithmetic.
    for first in range(0, len(shares), _ROWS_PER_CHUNK):
        rows = slice(first, first + _ROWS_PER_CHUNK)
        stored[rows] = np.rint(shares[rows] * np.float32(SHARE_SCALE))
    return stored


def scaled_totals(totals: Array) -> Array:
    """What stored shares are multiplied by to give km/mol."""
    return totals / np.float32(SHARE_SCALE)


def encode_group(n_rows: int, rows_per_shard: int) -> dict[str, memoryview]:
    """The group's files other than the spectra: metadata and coordinates."""
    files: dict[str, Any] = {}
    group = zarr.create_group(MemoryStore(files), attributes={"share_scale": SHARE_SCALE})
    _create_arrays(files, n_rows, rows_per_shard)
    attributes: Any
    for name, values, dimension, attributes in (
        ("edges", EDGES, "edge", {"units": "cm-1"}),
        ("wavenumber", CENTRES, "bin", {"units": "cm-1"}),
        ("band_of_bin", BAND_OF_BIN, "bin", {"bands": list(BAND_NAMES)}),
    ):
        group.create_array(name, data=values, dimension_names=[dimension], attributes=attributes)
    return _contents(files)


def encode_shard(
    index: int, rows_per_shard: int, shares: Array, totals: Array
) -> dict[str, memoryview]:
    """The files that hold one shard's quantised shares and its totals.

    Zarr encodes them in memory, so that the caller can store each whole, with its checksum.
    """
    files: dict[str, Any] = {}
    first = index * rows_per_shard
    arrays = _create_arrays(files, first + len(shares), rows_per_shard)
    files.clear()
    for array, values in zip(arrays, (shares, totals), strict=True):
        array[first:] = values
    return _contents(files)


def _create_arrays(files: dict[str, Any], n_rows: int, rows_per_shard: int) -> list[Any]:
    layouts: list[tuple[str, str, int, Any, int]] = [
        ("shares", "bin", N_BINS, np.uint16(0), min(_ROWS_PER_CHUNK, rows_per_shard)),
        # A missing file reads as the fill value. NaN lets readers tell that from a spectrum.
        ("totals", "band", len(BAND_NAMES), np.float32("nan"), rows_per_shard),
    ]
    return [
        zarr.create_array(
            MemoryStore(files),
            name=name,
            shape=(n_rows, width),
            dtype=fill.dtype,
            chunks=(chunk_rows, width),
            shards=(rows_per_shard, width) if chunk_rows < rows_per_shard else None,
            compressors=ZstdCodec(level=1, checksum=True),
            fill_value=fill,
            dimension_names=["row", dimension],
            config={"write_empty_chunks": True},
        )
        for name, dimension, width, fill, chunk_rows in layouts
    ]


def _contents(files: dict[str, Any]) -> dict[str, memoryview]:
    return {f"{SPECTRA}/{key}": memoryview(files[key].as_numpy_array()) for key in sorted(files)}


class SpectraStore:
    """Reads stored spectra by row."""

    def __init__(self, folder: Folder) -> None:
        self._damaged = InputError(f"spectra in {folder} are missing or damaged: run `verify`")
        try:
            with zarr.config.set(_FAST_READING):
                self._shares = zarr.open_array(folder.path(f"{SPECTRA}/shares"), mode="r")
                self._totals = zarr.open_array(folder.path(f"{SPECTRA}/totals"), mode="r")
        except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
            raise self._damaged from error
        self.rows_per_shard = self._totals.chunks[0]

    def stored(self, rows: Array | slice) -> tuple[Array, Array]:
        """The rows' quantised shares and their totals."""
        try:
            shares, totals = (
                np.asarray(array.oindex[rows]) for array in (self._shares, self._totals)
            )
        except (RuntimeError, ValueError) as error:
            raise self._damaged from error
        # A missing chunk reads as zeros, so in a run of rows a few from each chunk will tell.
        telling = [shares[::_ROWS_PER_CHECK], shares[-1:]] if isinstance(rows, slice) else [shares]
        if np.isnan(totals).any() or not np.vstack(telling).any(axis=1).all():
            raise self._damaged
        return shares, totals

    def ascending(self, rows: Array) -> tuple[Array, Array]:
        """As `stored`, for ascending rows of one shard. A slice is read much faster than a list."""
        span = slice(rows[0], rows[-1] + 1)
        n_spanned = span.stop - span.start
        if len(rows) * _ROWS_PER_CHUNK < n_spanned:
            return self.stored(rows)
        shares, totals = self.stored(span)
        wanted = rows - rows[0] if len(rows) < n_spanned else slice(None)
        return shares[wanted], totals[wanted]

    def shares_and_totals(self, rows: Array) -> tuple[Array, Array]:
        """As `Spectra` holds them."""
        shares, totals = self.stored(rows)
        return shares / np.float32(SHARE_SCALE), totals
