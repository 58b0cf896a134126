"""Real DFT through PySCF, and input files for other programs."""

from importlib.util import find_spec
from pathlib import Path

from schemas.errors import InputError

# The project's own calculations, as `pahscreen dft` writes them.
OWN_RESULTS = Path(__file__).parent / "results" / "pahscreen-dft.parquet"


def require_pyscf() -> None:
    if not all(map(find_spec, ("pyscf", "geometric", "cpuinfo"))):
        raise InputError('this needs PySCF: pip install ".[dft]" in the pahscreen folder')
