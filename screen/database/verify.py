"""Checking a database's files against its manifest."""

from concurrent.futures import ThreadPoolExecutor

from schemas.manifest import Manifest
from screen.database.folder import Folder, checksum

_THREADS = 4


def damaged_files(folder: Folder, manifest: Manifest) -> dict[str, str]:
    """Each recorded file that is missing, truncated or altered, with what is wrong."""

    def fault(name: str, expected: str) -> str | None:
        try:
            return None if checksum(folder.read(name)) == expected else "truncated or altered"
        except FileNotFoundError:
            return "missing"

    recorded = manifest.checksums()
    with ThreadPoolExecutor(_THREADS) as pool:
        faults = pool.map(fault, recorded, recorded.values())
    return {name: found for name, found in zip(recorded, faults, strict=True) if found}
