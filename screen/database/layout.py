"""Where things are in a database folder, and its manifest."""

import json

from schemas.errors import InputError
from schemas.manifest import FORMAT_NAME, FORMAT_VERSION, Manifest
from screen.database.folder import Folder

MANIFEST = "manifest.json"
SPECTRA = "spectra.zarr"
TABLE = "table"
LINES = "lines"
REJECTED = "rejected"
OMITTED_CHARGES = "omitted_charges"
# A running job's own files. They are gone from a finished database.
WORK = ".work"


def part_name(table: str, index: int) -> str:
    return f"{table}/part-{index:06d}.parquet"


def read_manifest(folder: Folder) -> Manifest:
    try:
        values = json.loads(folder.read(MANIFEST))
        is_ours = values["format"] == FORMAT_NAME
        is_newer = values["format_version"] > FORMAT_VERSION
    except FileNotFoundError, NotADirectoryError:
        raise InputError(f"{folder} is not a pahscreen database: it has no {MANIFEST}") from None
    except ValueError, KeyError, TypeError:
        is_ours = False
    if not is_ours:
        raise InputError(f"{folder.path(MANIFEST)} is damaged, or is not pahscreen's")
    if is_newer:
        raise InputError(
            f"{folder} has format version {values['format_version']}, and this pahscreen reads "
            f"up to version {FORMAT_VERSION}: upgrade pahscreen"
        )
    return Manifest.checked(values, folder.path(MANIFEST))


def write_manifest(folder: Folder, manifest: Manifest) -> None:
    # Shards finish in any order; the file must not depend on that.
    manifest.shards = dict(sorted(manifest.shards.items()))
    manifest.files = dict(sorted(manifest.files.items()))
    unknown_to_format = {"engine_hash", "columns"} if manifest.format_version == 1 else None
    text = manifest.model_dump_json(indent=1, exclude=unknown_to_format)
    folder.write(MANIFEST, text.encode() + b"\n")
