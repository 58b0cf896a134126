"""However a spectrum is written down, it reads back the same, or the cause is named."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from astropy import units as u
from astropy.io import fits
from astropy.nddata import VarianceUncertainty
from astropy.table import MaskedColumn, QTable, Table
from hypothesis import given, settings
from hypothesis import strategies as st
from specutils import Spectrum

import screen
from schemas.errors import InputError
from screen.analysis.source import Source
from screen.formats.observations.observation import Observation
from screen.formats.observations.reading import read_observation
from tests import helpers as h

MICRONS = np.linspace(5.25, 14.5, 186)
JANSKYS = 100 + sum(900 / (1 + ((MICRONS - band) / 0.15) ** 2) for band in (6.2, 7.7, 11.2))
ERRORS = np.sqrt(JANSKYS)
IS_BAD = np.arange(len(MICRONS)) % 31 == 7
UNITS = {"wavelength_unit": "um", "flux_unit": "Jy"}
# Each unit as people write it, with its values worked out by hand.
AXES = {
    "um": MICRONS,
    "Microns": MICRONS,
    "nm": 1e3 * MICRONS,
    "Å": 1e4 * MICRONS,
    "cm-1": 1e4 / MICRONS,
    "1/cm": 1e4 / MICRONS,
    "GHz": 299792.458 / MICRONS,
}
FLUXES = {
    "Jy": 1,
    "mJy": 1e3,
    "MJY/SR": 2,
    "Jy/arcsec2": 1,
    "Jy/beam": 1,
    "erg/s/cm2/Hz": 1e-23,
    "W/m2/um": 3e-12 / MICRONS**2,
    "W/m²/µm/sr": 3e-12 / MICRONS**2,
    "erg s-1 cm-2 A-1": 3e-13 / MICRONS**2,
    "W/m2/cm-1": 3e-16,
    "erg/s/cm2/cm-1/sr": 3e-13,
    "W/m2": 3e-12 / MICRONS,
    "W/um": 1e20 / MICRONS**2,
}


def assert_is_ours(observation, kept=slice(None), has_errors=True):
    np.testing.assert_allclose(observation.wavelength, MICRONS[kept], rtol=1e-6)
    scale = JANSKYS[kept][0] / observation.flux[0, 0]
    np.testing.assert_allclose(observation.flux[0] * scale, JANSKYS[kept], rtol=1e-5)
    if has_errors:
        np.testing.assert_allclose(observation.error[0] * scale, ERRORS[kept], rtol=1e-5)
    else:
        assert observation.error is None


def as_text(header, *columns, separator=" "):
    rows = (separator.join(f"{value:.9g}" for value in row) for row in zip(*columns, strict=True))
    return header + "\n".join(rows) + "\n"


def read_text(folder, text, **options):
    path = Path(folder, "spectrum.txt")
    path.write_text(text, encoding="utf-8")
    return read_observation(path, **options)


@settings(max_examples=120)
@given(
    axis=st.sampled_from(list(AXES)),
    flux_unit=st.sampled_from(list(FLUXES)),
    order=st.permutations(range(3)),
    seed=st.integers(0, 9),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    name=st.sampled_from(["{} ({})", "{} [{}]"]),
    spell=st.sampled_from([str.lower, str.upper, str.title]),
    above=st.sampled_from(["", "# ", "NGC 7023, extracted flux\n\n", "# flux of 2 orders\n# "]),
)
def test_any_unit_order_and_layout_reads_back_the_same(
    axis, flux_unit, order, seed, marks, name, spell, above
):
    separator, decimal_mark = marks
    rows = np.random.default_rng(seed).permutation(len(MICRONS))
    columns = [AXES[axis], JANSKYS * FLUXES[flux_unit], ERRORS * FLUXES[flux_unit]]
    labels = [("rest wavelength", axis), ("flux", flux_unit), ("flux error", flux_unit)]
    names = [name.format(spell(labels[index][0]), labels[index][1]) for index in order]
    numbers = as_text("", *(columns[index][rows] for index in order), separator=separator)
    with tempfile.TemporaryDirectory() as folder:
        text = above + separator.join(names) + "\n" + numbers.replace(".", decimal_mark)
        assert_is_ours(read_text(folder, text))


@pytest.mark.parametrize(
    "header",
    [
        "# NGC7023 extracted flux\n",
        "Rest wavelength (um)   Flux (Jy)   Error (Jy)\n",
        "wave flux err\num Jy Jy\n",
        "lambda F_nu e_F_nu\n",
        "",
    ],
)
def test_a_title_or_a_header_never_makes_the_errors_the_flux(tmp_path, header):
    assert_is_ours(read_text(tmp_path, as_text(header, MICRONS, JANSKYS, ERRORS), **UNITS))


def test_a_flux_that_is_mostly_missing_is_still_the_flux(tmp_path):
    text = as_text("", MICRONS, np.where(MICRONS < 9, JANSKYS, np.nan), ERRORS)
    assert_is_ours(read_text(tmp_path, text, **UNITS), MICRONS < 9)


def test_a_background_is_neither_flux_nor_error(tmp_path):
    header = "wavelength (um),signal (Jy),background (Jy)\n"
    text = as_text(header, MICRONS, JANSKYS, MICRONS + 3, separator=",")
    assert_is_ours(read_text(tmp_path, text), has_errors=False)


def test_errors_in_another_unit_are_converted(tmp_path):
    assert_is_ours(
        read_text(tmp_path, as_text("wave_um flux_Jy err_mJy\n", MICRONS, JANSKYS, 1e3 * ERRORS))
    )


@pytest.mark.parametrize(
    ("text", "message", "answer"),
    [
        (
            as_text("", MICRONS, JANSKYS, JANSKYS - ERRORS, ERRORS),
            "which column is the error .3, 4.",
            {"error_column": 4},
        ),
        (
            as_text(
                "wavelength flux_HII unc_HII flux_DF1 unc_DF1\n",
                MICRONS,
                MICRONS,
                MICRONS,
                JANSKYS,
                ERRORS,
            ),
            "which column is the flux .flux_HII, flux_DF1.",
            {"flux_column": "flux_df1"},
        ),
        (
            as_text("# wavelength and flux\n", MICRONS, JANSKYS, ERRORS),
            "could be a title or a header",
            {"wavelength_column": 1, "flux_column": 2, "error_column": 3},
        ),
        (
            as_text("wave_obs wave_rest flux err\n", 1.1 * MICRONS, MICRONS, JANSKYS, ERRORS),
            "which column is the wavelength",
            {"wavelength_column": "wave_rest"},
        ),
    ],
    ids=["bounds", "templates", "title", "two axes"],
)
def test_what_is_ambiguous_is_asked_for(tmp_path, text, message, answer):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, text, **UNITS)
    assert_is_ours(read_text(tmp_path, text, **UNITS, **answer))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (as_text("", MICRONS, JANSKYS, ERRORS) + "14.6 10.1\n", "line 187: 2 cells"),
        ("".join(f"{n};1,{n}00\n" for n in range(1, 10)), "decimal mark or could group thousands"),
        ("##TITLE=pyrene\n##JCAMP-DX=4.24\n500 1 2\n", "JCAMP-DX"),
        ("PK\x03\x04", "workbook"),
    ],
    ids=range(4),
)
def test_what_cannot_be_read_has_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, text, **UNITS)


def test_tables_spectra_and_their_files_keep_units_and_masks(tmp_path):
    wavelength = (MICRONS * u.um).to(u.AA)
    spoilt = np.where(IS_BAD, 1e9, JANSKYS)
    spectrum = Spectrum(
        spoilt * u.Jy, wavelength, uncertainty=VarianceUncertainty(ERRORS**2), mask=IS_BAD
    )
    flux = MaskedColumn(spoilt, mask=IS_BAD, unit="Jy")
    table = QTable({"wavelength": wavelength, "flux": flux, "sigma": (ERRORS * u.Jy).to(u.mJy)})
    spectrum.write(tmp_path / "specutils.fits", format="tabular-fits")
    for name in ("a.ecsv", "a.fits"):
        table.write(tmp_path / name)
    arrays = Observation.of(wavelength, np.ma.array(spoilt, mask=IS_BAD), ERRORS)
    for source in (spectrum, table, Table(table), arrays, *tmp_path.iterdir()):
        assert_is_ours(read_observation(source), ~IS_BAD)
    assert spoilt[7] == spectrum.flux[7].value == 1e9


def test_quantities_are_converted_wherever_a_number_has_a_unit():
    assert_is_ours(
        Observation.of(1e4 / MICRONS / u.cm, JANSKYS / MICRONS**2 * u.Unit("W/(m2 um)")),
        has_errors=False,
    )
    spectra = screen.predict(h.PYRENE)
    np.testing.assert_allclose(
        spectra.curves(MICRONS * u.um, emission=True, energy_ev=154.98 * u.nm, fwhm=2000 / u.m),
        spectra.curves(1e4 / MICRONS, emission=True, energy_ev=8, fwhm=20),
        rtol=1e-4,
    )
    with pytest.raises(InputError, match="fwhm is in um"):
        spectra.curves(MICRONS * u.um, fwhm=0.1 * u.um)
    with pytest.raises(InputError, match="its unit is given as nm"):
        Observation.of(MICRONS * u.um, JANSKYS, wavelength_unit="nm")


def test_cassis_files(tmp_path):
    image = np.column_stack([MICRONS, JANSKYS, ERRORS, *[MICRONS] * 13])
    fits.writeto(tmp_path / "a.fits", image, fits.Header({"COL01DEF": "wavelength", "BUNIT": "Jy"}))
    assert_is_ours(read_observation(tmp_path / "a.fits"))
    table = Table(
        [MICRONS, JANSKYS, ERRORS], names=["wavelength", "flux", "error"], units=["um", "Jy", "Jy"]
    )
    table.write(tmp_path / "a.tbl", format="ascii.ipac")
    text = "\\ An archive\na line without a backslash:\n" + (tmp_path / "a.tbl").read_text()
    assert_is_ours(read_text(tmp_path, text))


def test_a_degenerate_pair_of_lines_adds_up(tmp_path):
    text = as_text(
        "wavenumber (cm-1),intensity (km/mol)\n", [800, 1300, 1300], [5, 2, 2], separator=","
    )
    binned = read_text(tmp_path, text).on_grid()
    assert binned[binned > 0].tolist() == [5, 4]


def write_cube(path, flux, **extensions):
    axis = {"CUNIT3": "um", "CRPIX3": 1, "CRVAL3": MICRONS[0], "CDELT3": 0.05, "BUNIT": "MJy/sr"}
    images = [fits.ImageHDU(values, name=name) for name, values in extensions.items()]
    science = fits.ImageHDU(flux.astype(np.float32), fits.Header(axis), "SCI")
    fits.HDUList([fits.PrimaryHDU(), science, *images]).writeto(path)
    return path


def test_a_cubes_flagged_values_are_dropped(tmp_path):
    flags = np.zeros((len(MICRONS), 2, 2), np.uint32)
    flags[:, 0] = [[1, 512]]
    flags[:, 1, 0] = 4
    path = write_cube(tmp_path / "a.fits", JANSKYS[:, None, None] * np.ones((2, 2)), DQ=flags)
    assert np.isfinite(read_observation(path).flux).mean(axis=1).tolist() == [0, 0, 1, 1]


def test_the_few_pixels_that_have_the_bluest_band_are_answered(tmp_path):
    cube = JANSKYS[:, None, None] * np.ones((4, 4))
    cube[MICRONS < 7.6, 1:] = np.nan
    source = Source.read(write_cube(tmp_path / "a.fits", cube), {})
    assert "6.2" in source.whole.bins.bands
    assert np.isfinite(source.pixels.flux).all(axis=1).tolist() == [True] * 4 + [False] * 12


@pytest.mark.parametrize(
    ("keywords", "last"),
    [
        ({"CTYPE1": "WAVE", "CDELT1": "0.1"}, 6.9),
        ({"CDELT1": 7, "CD1_1": 0.1}, 6.9),
        # Even steps in frequency, which are 0.1 µm wide at 5 µm.
        ({"CTYPE1": "WAVE-F2W", "CDELT1": 0.1}, 1 / (1 / 5 - 19 * 0.1 / 25)),
        ({"CTYPE1": "WAVE-TAB", "CDELT1": 0.1}, None),
    ],
)
def test_the_axis_of_a_fits_image(tmp_path, keywords, last):
    image = fits.PrimaryHDU(np.ones(20))
    image.header.update({"BUNIT": "Jy", "CUNIT1": "um", "CRVAL1": 5, "CRPIX1": 1} | keywords)
    image.writeto(tmp_path / "a.fits")
    if last is None:
        with pytest.raises(InputError, match="no wavelength axis"):
            read_observation(tmp_path / "a.fits")
    else:
        assert read_observation(tmp_path / "a.fits").wavelength[-1] == pytest.approx(last)
