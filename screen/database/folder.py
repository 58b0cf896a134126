"""A folder on disk or in S3, whose files appear whole or not at all."""

import hashlib
import os
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from schemas.errors import InputError

_S3 = "s3://"
PARTIAL_SUFFIX = ".partial"


@dataclass(frozen=True)
class Folder:
    """`root` is an absolute path or an s3:// URL. Names inside it use forward slashes."""

    root: str

    @classmethod
    def at(cls, location: str | Path) -> "Folder":
        text = str(location)
        if text.startswith(_S3):
            return cls(text.rstrip("/"))
        if "://" in text:
            raise InputError(f"{text}: a database must be a local folder or start with {_S3}")
        return cls(str(Path(text).expanduser().resolve()))

    def __str__(self) -> str:
        return self.root

    @property
    def is_local(self) -> bool:
        return not self.root.startswith(_S3)

    @property
    def filesystem(self) -> Any:
        import fsspec

        if self.is_local:
            return fsspec.filesystem("file")
        try:
            return fsspec.filesystem("s3", use_listings_cache=False)
        except ImportError:
            raise InputError('s3:// needs the extra: pip install ".[s3]"') from None

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def read(self, name: str) -> bytes:
        path = self.path(name)
        return Path(path).read_bytes() if self.is_local else self.filesystem.cat_file(path)

    def write(self, name: str, data: bytes | memoryview) -> str:
        """Store the data, and return its checksum."""
        if not self.is_local:
            self.filesystem.pipe_file(self.path(name), bytes(data))
            return checksum(data)
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
        try:
            partial.write_bytes(data)
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
        return checksum(data)

    def exists(self, name: str) -> bool:
        return bool(self.filesystem.exists(self.path(name)))

    def names(self) -> list[str]:
        """Every file below the folder."""
        prefix = len(self.root.removeprefix(_S3)) + 1
        return [path[prefix:] for path in self.filesystem.find(self.root)]

    def entries(self) -> list[str]:
        """What the folder holds at its top. A plain file in its place counts as one entry."""
        return (
            self.filesystem.ls(self.root, detail=False) if self.filesystem.exists(self.root) else []
        )

    def remove(self, name: str) -> None:
        """Remove a file or a tree, if it is there."""
        if self.is_local:
            path = Path(self.path(name))
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(
                missing_ok=True
            )
            return
        for path in self.filesystem.find(self.path(name)):
            self.filesystem.rm_file(path)


def checksum(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
