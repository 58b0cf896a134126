"""A folder on disk or in S3, whose files appear whole or not at all."""

import hashlib
import shutil
import time
import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from schemas.errors import InputError

_S3 = "s3://"
PARTIAL_SUFFIX = ".partial"
_SECONDS_BETWEEN_TRIES = 2.0


@dataclass(frozen=True)
class Folder:
    """`root` is an absolute path or an s3:// URL. Names inside it use forward slashes.

    `patience_seconds` is how long to wait for an S3 server that has gone away.
    """

    root: str
    patience_seconds: float = 0.0

    @classmethod
    def at(cls, location: str | Path) -> "Folder":
        text = str(location)
        if text.startswith(_S3):
            return cls(text.rstrip("/"))
        if "://" in text or not text:
            raise InputError(f"{text!r}: a database must be a local folder or start with {_S3}")
        return cls(str(Path(text).expanduser().resolve()))

    def __str__(self) -> str:
        return self.root

    @property
    def is_local(self) -> bool:
        return not self.root.startswith(_S3)

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def below(self, name: str) -> "Folder":
        return replace(self, root=self.path(name))

    def read(self, name: str) -> bytes:
        path = self.path(name)
        return Path(path).read_bytes() if self.is_local else self._s3("cat_file", path)

    def write(self, name: str, data: bytes | memoryview) -> str:
        """Store the data, and return its checksum."""
        if not self.is_local:
            self._s3("pipe_file", self.path(name), bytes(data))
            return checksum(data)
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        return checksum(data)

    def exists(self, name: str) -> bool:
        return (
            Path(self.path(name)).exists() if self.is_local else self._s3("exists", self.path(name))
        )

    def names(self) -> list[str]:
        """Every file below the folder."""
        if self.is_local:
            return [
                p.relative_to(self.root).as_posix()
                for p in Path(self.root).rglob("*")
                if p.is_file()
            ]
        prefix = len(self.root.removeprefix(_S3)) + 1
        return [path[prefix:] for path in self._s3("find", self.root)]

    def entries(self) -> list[str]:
        """What the folder holds at its top. A plain file in its place counts as one entry."""
        root = Path(self.root)
        if self.is_local:
            return [
                path.name for path in (root.iterdir() if root.is_dir() else [root]) if path.exists()
            ]
        return self._s3("ls", self.root) if self._s3("exists", self.root) else []

    def remove(self, name: str) -> None:
        """Remove a file or a tree, if it is there."""
        path = Path(self.path(name))
        if not self.is_local:
            for found in self._s3("find", self.path(name)):
                self._s3("rm_file", found)
        elif path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)

    def _s3(self, method: str, *arguments: Any) -> Any:
        try:
            import s3fs
            from aiohttp import ClientError
            from botocore import exceptions
        except ImportError:
            raise InputError('s3:// needs an extra: pip install ".[s3]"') from None

        away = (
            exceptions.ConnectionError,
            exceptions.HTTPClientError,
            ClientError,
            ConnectionError,
            TimeoutError,
        )
        deadline = time.monotonic() + self.patience_seconds
        while True:
            try:
                return getattr(s3fs.S3FileSystem(use_listings_cache=False), method)(*arguments)
            except away as error:
                if time.monotonic() >= deadline:
                    raise InputError(f"the S3 server of {self} does not answer: {error}") from None
                time.sleep(_SECONDS_BETWEEN_TRIES)
            except exceptions.BotoCoreError as error:
                raise InputError(f"cannot use {self}: {error}") from None


def checksum(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
