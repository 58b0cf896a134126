"""`diagnose` and `fit`, whose results can draw themselves."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from screen.analysis import diagnosis, fitting
from screen.analysis.source import Source
from screen.api.database import Database
from screen.api.options import ObservationOptions
from screen.database.query import Expressions
from screen.engines.model import Model
from screen.support.progress import Report, silent

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Diagnosis(diagnosis.Diagnosis):
    __doc__ = diagnosis.Diagnosis.__doc__

    def plot(self) -> "Figure":
        """A figure of what was used, and of the answer."""
        from screen.plots.observations import diagnosis_figure

        return diagnosis_figure(self)


class Fit(fitting.Fit):
    __doc__ = fitting.Fit.__doc__

    def plot(self) -> "Figure":
        """A figure of the fit, its components and its residual."""
        from screen.plots.observations import fit_figure

        return fit_figure(self)


def diagnose(
    spectrum: Any, model: str | Path | None = None, **options: Unpack[ObservationOptions]
) -> Diagnosis:
    """Return the probabilities of each charge and size for an observed spectrum or cube.

    `spectrum` is a path, an astropy table, a specutils `Spectrum` or an `Observation`. `model`
    is a model folder. These options say how to read a file: `wavelength_column`, `flux_column`,
    `error_column`, `wavelength_unit` and `flux_unit`. These describe the source: `redshift`,
    `tau_silicate`, `energy` (eV), `shift` and `fwhm` (cm⁻¹), `remove_continuum` and
    `remove_gas_lines`.
    """
    source = Source.read(spectrum, dict(options))
    return Diagnosis(**vars(diagnosis.diagnose(source, Model(model))))


def fit(
    spectrum: Any,
    db: str | Path | Database,
    where: Expressions | None = None,
    draws: int = 20_000,
    report: Report = silent,
    **options: Unpack[ObservationOptions],
) -> Fit:
    """Return the mixture of a database's molecules that best matches a spectrum or cube.

    `where` limits the candidates, and `draws` is the number of simulated mixtures behind the
    intervals. `spectrum` and the options are as for `diagnose`.
    """
    database = db if isinstance(db, Database) else Database(db)
    source = Source.read(spectrum, dict(options))
    return Fit(**vars(fitting.fit(source, database, where, draws, report)))
