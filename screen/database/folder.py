"""A folder on disk or in S3, whose files appear whole or not at all."""

import hashlib
import itertools
import logging
import shutil
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from schemas.errors import InputError
from screen.support.atomic import replacing
from screen.support.extras import require_extra

_S3 = "s3://"
_SECONDS_BETWEEN_TRIES = 2.0
_FAILED_CONDITIONS = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
_LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class Folder:
    """`root` is an absolute path or an s3:// URL. Names inside it use forward slashes.

    `patience_seconds` is how long to wait for an S3 server that has gone away.
    """

    root: str
    patience_seconds: float = 0.0

    @classmethod
    def at(cls, location: str | Path) -> Folder:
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

    def below(self, name: str) -> Folder:
        return replace(self, root=self.path(name))

    def read(self, name: str) -> bytes:
        path = self.path(name)
        return Path(path).read_bytes() if self.is_local else self._s3("cat_file", path)

    def write(self, name: str, data: bytes | memoryview) -> str:
        """Store the data, and return its checksum."""
        if not self.is_local:
            self._s3("pipe_file", self.path(name), bytes(data))
            return checksum(data)
        with replacing(Path(self.path(name))) as partial:
            partial.write_bytes(data)
        return checksum(data)

    def version(self, name: str) -> str | None:
        """In S3 only: a tag that changes with the file's content, or None if there is no file."""
        try:
            return self._s3("info", self.path(name), refresh=True)["ETag"]
        except FileNotFoundError:
            return None

    def write_if_unchanged(self, name: str, data: bytes, version: str | None) -> str | None:
        """In S3 only: write if the file has this `version`. Return its new one, or else None."""
        condition = {"IfNoneMatch": "*"} if version is None else {"IfMatch": version}
        try:
            return self._s3("pipe_file", self.path(name), data, **condition)["ETag"]
        except OSError as error:
            answer = getattr(error.__cause__, "response", {}).get("Error", {})
            if answer.get("Code") not in _FAILED_CONDITIONS:
                raise
            return None

    def exists(self, name: str) -> bool:
        return self._call("exists", self.path(name))

    def names(self) -> list[str]:
        """Every file below the folder."""
        prefix = len(self.root.removeprefix(_S3)) + 1
        return [path[prefix:] for path in self._call("find", self.root)]

    def entries(self) -> list[str]:
        """What the folder holds at its top. A plain file in its place counts as one entry."""
        return self._call("ls", self.root, detail=False) if self._call("exists", self.root) else []

    def remove(self, name: str) -> None:
        """Remove a file or a tree, if it is there."""
        if self.is_local and Path(self.path(name)).is_dir():
            # A killed job's workers may still be writing into it.
            shutil.rmtree(self.path(name), ignore_errors=True)
            return
        for found in self._call("find", self.path(name)):
            self._call("rm_file", found)

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        if not self.is_local:
            return self._s3(method, *arguments, **options)
        # A query only reads, and does not wait for this import.
        import fsspec

        return getattr(fsspec.filesystem("file"), method)(*arguments, **options)

    def _s3(self, method: str, *arguments: Any, **options: Any) -> Any:
        require_extra("s3", "s3fs")
        import s3fs
        from aiohttp import ClientError
        from botocore import exceptions

        away = (
            exceptions.ConnectionError,
            exceptions.HTTPClientError,
            ClientError,
            ConnectionError,
            TimeoutError,
        )
        deadline = time.monotonic() + self.patience_seconds
        for attempt in itertools.count():
            try:
                server = s3fs.S3FileSystem(use_listings_cache=False)
                return getattr(server, method)(*arguments, **options)
            except away as error:
                if time.monotonic() >= deadline:
                    raise InputError(f"the S3 server of {self} does not answer: {error}") from None
                if attempt == 0:
                    _LOG.warning(
                        "waiting up to %.0f s for the S3 server of %s", self.patience_seconds, self
                    )
                time.sleep(_SECONDS_BETWEEN_TRIES)
            except exceptions.BotoCoreError as error:
                raise InputError(f"cannot use {self}: {error}") from None


def checksum(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()
