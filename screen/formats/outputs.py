"""The one rule for users' output files.

A file is written whole or not at all. One that exists is replaced only if pahscreen made it from
the same input and it has not changed since, or if the user says `overwrite`.

That is known from a stamp: a digest of the input and of the file's own bytes. Figures and maps
hold theirs in their metadata. Other formats have no place for one, so they need `overwrite`
unless their folder keeps the stamps.
"""

import contextlib
import hashlib
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from schemas.errors import InputError
from screen.support.atomic import replacing

# A writer puts this into the file's metadata, and `Output.writing` fills it in.
BLANK_STAMP = "pahscreen " + "0" * 32
_STAMP = re.compile(rb"pahscreen [0-9a-f]{32}")
_STAMPED_SUFFIXES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".fits")
# In a PNG, the stamp is followed by a checksum that depends on it.
_CHECKSUM_BYTES = 4


@dataclass(frozen=True)
class Output:
    """`origin` identifies the input. `stamps` is a folder that keeps stamps by file name."""

    path: Path
    overwrite: bool = False
    origin: str | None = None
    stamps: Path | None = None

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def check(self) -> None:
        """Refuse now what `writing` would refuse after the work."""
        if self.path.is_dir():
            raise InputError(f"{self.path} is a folder: name a file")
        is_taken = self.path.exists() or self.path.is_symlink()
        if is_taken and not (self.overwrite or self._is_ours()):
            raise InputError(
                f"{self.path} exists, and is never overwritten unless you say --overwrite: "
                "give that, or choose another name"
            )

    @contextlib.contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a temporary path with the same suffix, and move it into place if all goes well."""
        self.check()
        with replacing(self.path, self.path.suffix) as partial:
            yield partial
            self.check()
            self._stamp(partial)

    def _is_ours(self) -> bool:
        if self.origin is None or not self.path.is_file():
            return False
        content = self.path.read_bytes()
        if self.stamps is not None:
            kept = self.stamps / self.path.name
            return kept.exists() and kept.read_bytes() == self._stamp_of(content)
        found = _STAMP.search(content)
        return found is not None and found[0] == self._stamp_of(_without_stamp(content, found))

    def _stamp(self, path: Path) -> None:
        if self.origin is None:
            return
        content = bytearray(path.read_bytes())
        if self.stamps is not None:
            with replacing(self.stamps / self.path.name) as partial:
                partial.write_bytes(self._stamp_of(content))
        elif self.suffix in _STAMPED_SUFFIXES and (blank := _STAMP.search(content)):
            start, end = blank.span()
            content[start:end] = self._stamp_of(_without_stamp(content, blank))
            if self.suffix == ".png":
                chunk = content[content.rindex(b"tEXt", 0, start) : end]
                content[end : end + _CHECKSUM_BYTES] = zlib.crc32(chunk).to_bytes(_CHECKSUM_BYTES)
            path.write_bytes(content)

    def _stamp_of(self, content: bytes | bytearray) -> bytes:
        digest = hashlib.sha256(f"{self.origin}\n".encode() + content).hexdigest()
        return f"pahscreen {digest}"[: len(BLANK_STAMP)].encode()


def _without_stamp(content: bytes | bytearray, stamp: re.Match[bytes]) -> bytes | bytearray:
    return content[: stamp.start()] + content[stamp.end() + _CHECKSUM_BYTES :]


def require_unused_folder(folder: Path, own_entry: str) -> None:
    """A folder is written to only if it is new or empty, or has the entry that marks it as ours."""
    is_used = folder.exists() and (not folder.is_dir() or any(folder.iterdir()))
    if is_used and not (folder / own_entry).exists():
        raise InputError(f"{folder} exists, and is never overwritten: choose a new folder")


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
