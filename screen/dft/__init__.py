"""Real DFT through PySCF, and input files for other programs."""

from pathlib import Path

from screen.support.extras import require_extra

# The project's own calculations, as `pahscreen dft` writes them. The first are at 4-31G.
_RESULTS = Path(__file__).parent / "results"
OWN_RESULTS = _RESULTS / "pahscreen-dft.parquet"
OWN_RESULTS_6_31G_STAR = _RESULTS / "pahscreen-dft-6-31gd.parquet"
OWN_TABLES = (OWN_RESULTS, OWN_RESULTS_6_31G_STAR)
# Larger molecules at 6-31G*, which no training reads.
OWN_TESTS = _RESULTS / "pahscreen-dft-tests.parquet"


def require_pyscf() -> None:
    require_extra("dft", "pyscf", "geometric", "cpuinfo")
