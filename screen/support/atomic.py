"""Writing a file whole or not at all."""

import contextlib
import re
import uuid
from collections.abc import Iterator
from pathlib import Path

_PARTIAL_NAME = re.compile(r"\.[0-9a-f]{32}\.partial")


@contextlib.contextmanager
def replacing(path: Path, suffix: str = ".partial") -> Iterator[Path]:
    """Write one of pahscreen's own files, whole or not at all. Users' files go by `Output`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def is_leftover(name: str) -> bool:
    """Whether this is the name of a file that `replacing` had begun when it was killed."""
    return _PARTIAL_NAME.fullmatch(Path(name).name) is not None
