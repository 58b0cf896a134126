"""Real DFT through PySCF, and input files for other programs."""

from importlib.util import find_spec
from pathlib import Path

from schemas.errors import InputError

# The project's own calculations, as `pahscreen dft` writes them. The first are at 4-31G.
_RESULTS = Path(__file__).parent / "results"
OWN_RESULTS = _RESULTS / "pahscreen-dft.parquet"
OWN_RESULTS_6_31G_STAR = _RESULTS / "pahscreen-dft-6-31gd.parquet"
# The only real spectrum of a fjord. Nothing may be trained on it.
FJORD_FOR_TESTING = _RESULTS / "fjord-for-testing.parquet"


def require_pyscf() -> None:
    if not all(map(find_spec, ("pyscf", "geometric", "cpuinfo"))):
        raise InputError('this needs PySCF: pip install ".[dft]" in the pahscreen folder')
