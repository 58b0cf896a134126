import re

import numpy as np
import pytest
from astropy import units
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from dust_extinction.averages import CT06_MWLoc
from scipy.optimize import nnls

import screen
from benchmarks.accuracy import cube_correlation, real_test
from benchmarks.mixtures import known_mixtures
from benchmarks.papers.diagnostics import reproduce_diagnostics
from schemas.errors import InputError
from screen.analysis import nonnegative
from screen.analysis.preparation import prepare
from screen.analysis.window import Treatment
from screen.engines.model import Model
from screen.formats.observations.maps import write_maps
from screen.formats.observations.observation import Observation
from screen.formats.observations.reading import read_observation
from screen.formats.outputs import Output
from screen.formats.references.table import References
from tests.helpers import screen_in_process

MICRONS = np.linspace(5.2, 14.6, 3000)
CONTINUUM = 0.2 + (MICRONS / 10) ** 3


@pytest.fixture(scope="module")
def populations(sampled):
    """The mean emission of medium-sized molecules in each charge."""

    def mean(charge):
        rows = sampled.query(f"charge = {charge} and n_carbon between 55 and 95", limit=100)[
            "spectrum_row"
        ]
        return (
            sampled.spectra_at(rows)
            .curves(1e4 / MICRONS, emission=True, shift=-15, profile="gaussian")
            .mean(axis=0)
        )

    return {charge: 100 * mean(charge) for charge in (0, 1)}


@pytest.fixture(scope="module")
def mixed(populations):
    return (populations[0] + populations[1]) / 2


def ionised(flux, microns=MICRONS, **options):
    return screen.diagnose(Observation.of(microns, flux), **options).ionised_share


def test_charge_and_size_of_known_populations(populations, mixed):
    neutral, cation = (screen.diagnose(Observation.of(MICRONS, populations[q])) for q in (0, 1))
    assert neutral.charge["neutral"] > 0.85
    assert (max(cation.charge, key=cation.charge.get), max(neutral.size, key=neutral.size.get)) == (
        "cation",
        "medium",
    )
    assert sum(cation.charge.values()) == pytest.approx(1)
    assert ionised(mixed) == pytest.approx(0.5, abs=0.15)


def other_authors_dust(tau_silicate):
    """Chiar and Tielens' (2006) curve, from other stars than the one that we remove."""
    curve = CT06_MWLoc()
    return np.exp(-tau_silicate * curve(MICRONS * units.um) / curve(9.7 * units.um))


def test_the_dust_correction_flattens_another_authors_screen():
    def spread(tau_silicate):
        observed = Observation.of(MICRONS, other_authors_dust(2))
        return np.log(prepare(observed, Treatment(tau_silicate=tau_silicate)).raw).std()

    assert spread(2) < 0.4 * spread(0)


def test_continuum_gas_lines_and_redshift_are_undone(mixed):
    lines = sum(
        30 * np.exp(-0.5 * ((MICRONS - line) / 0.004) ** 2) for line in (6.985, 8.3, 12.814)
    )
    raw = mixed + CONTINUUM + lines
    diagnosis = screen.diagnose(Observation.of(MICRONS * 1.2, raw), redshift=0.2)
    assert diagnosis.ionised_share == pytest.approx(ionised(mixed), abs=0.04)
    labels = diagnosis.plot().axes[0].get_legend_handles_labels()[1]
    assert {"gas lines, removed", "continuum, removed"} <= set(labels)


def test_a_narrow_window_states_its_lower_accuracy(mixed):
    part = (MICRONS > 8) & (MICRONS < 14)
    narrow, wide = (
        screen.diagnose(Observation.of(MICRONS[own], mixed[own])) for own in (part, slice(None))
    )
    assert (narrow.answer, narrow.as_dict()["bands"]) == ("ok", ["8.6", "11.2", "12.7"])
    assert (
        narrow.expected_accuracy["ionised_share_error"]
        > wide.expected_accuracy["ionised_share_error"]
    )


def test_a_gap_is_left_out(mixed):
    from screen.analysis.source import Source

    source = Source.read(
        Observation.of(MICRONS, np.where((MICRONS > 7) & (MICRONS < 8.3), np.nan, mixed)), {}
    )
    (_, gap_start), (gap_end, _) = source.as_dict()["window_um"]
    assert gap_start < 7.02 < 8.28 < gap_end


def test_spectra_without_pahs_get_no_class():
    random = np.random.default_rng(0)
    noise = random.normal(0, 0.01, len(MICRONS))
    alien = sum(np.exp(-0.5 * ((MICRONS - centre) / 0.1) ** 2) for centre in (8.9, 10.7, 13.9))
    cases = {
        "no PAH bands in range": (MICRONS / 8, CONTINUUM),
        "no PAH bands detected": (MICRONS, CONTINUUM + noise),
        "unlike anything in training": (MICRONS, alien + noise),
    }
    for answer, arrays in cases.items():
        diagnosis = screen.diagnose(Observation.of(*arrays))
        assert (diagnosis.answer, diagnosis.charge, diagnosis.size) == (answer, {}, {})
        assert diagnosis.plot().axes


def assert_same_shape(path, flux, **units):
    observation = read_observation(path, **units)
    np.testing.assert_allclose(observation.wavelength, MICRONS, rtol=1e-5)
    np.testing.assert_allclose(
        observation.flux[0] / observation.flux.max(), flux / flux.max(), rtol=1e-4
    )


@pytest.mark.parametrize(
    ("header", "row", "units"),
    [
        ("", "{um} {jy}", {"wavelength_unit": "micron", "flux_unit": "Jy"}),
        ("My spectrum\n\nWAVELENGTH [um];FLUX [MJY/SR]\n", "{um};{jy}\r", {}),
        ("# wavelength (nm)  flux (W/m2/um)  error\n", "{nm}  {per_um}  1", {}),
        ("flux,wavenumber\nW/m²/µm,cm-1\n", '"{per_um}",{wavenumber}', {}),
        ("wave_um\tflux_jy\n", "{comma_um}\t{comma_jy}", {}),
    ],
)
def test_plain_columns_in_any_unit_give_one_spectrum(tmp_path, header, row, units):
    rows = []
    for um, jy in zip(MICRONS, CONTINUUM, strict=True):
        values = {
            "um": um,
            "jy": jy,
            "nm": um * 1e3,
            "per_um": 3e-12 * jy / um**2,
            "wavenumber": 1e4 / um,
        }
        rows.append(
            row.format(
                **values, **{f"comma_{k}": str(v).replace(".", ",") for k, v in values.items()}
            )
        )
    # Descending, with a stretch that two orders share.
    (tmp_path / "a.txt").write_text(header + "\n".join(rows[::-1] + rows[100:200]))
    assert_same_shape(tmp_path / "a.txt", CONTINUUM, **units)


def test_an_x1d_file_without_srctype(tmp_path):
    columns = {
        "WAVELENGTH": np.append(MICRONS, 15),
        "FLUX": np.append(CONTINUUM, 1e9),
        "FLUX_ERROR": np.ones(3001),
    }
    table = Table(
        columns | {"SURF_BRIGHT": np.zeros(3001), "DQ": np.arange(3001) // 3000},
        units={"WAVELENGTH": "um", "FLUX": "Jy"},
    )
    fits.HDUList([fits.PrimaryHDU(), fits.BinTableHDU(table, name="EXTRACT1D")]).writeto(
        tmp_path / "a_x1d.fits"
    )
    assert_same_shape(tmp_path / "a_x1d.fits", CONTINUUM)


def test_unusable_files_get_their_cause(tmp_path):
    fits.writeto(tmp_path / "image.fits", np.ones((20, 30)))
    (tmp_path / "bare.txt").write_text("".join(f"{n} 1\n" for n in range(1, 20)))
    (tmp_path / "typo.txt").write_text("wave_um flux_jy\n" + "5 1\n" * 9 + "6 1O\n" + "7 1\n")
    (tmp_path / "empty.txt").write_text("")
    messages = {
        "image.fits": "2-D image",
        "bare.txt": "--wavelength-unit and --flux-unit",
        "typo.txt": "line 11: '1O'",
        "empty.txt": "no rows",
    }
    for name, message in messages.items():
        with pytest.raises(InputError, match=message):
            read_observation(tmp_path / name)


def test_a_cube_with_a_linear_axis_becomes_maps_that_keep_its_sky(tmp_path, populations, sampled):
    shares = np.linspace(0, 1, 6).reshape(2, 3)
    cube = np.multiply.outer(populations[1], shares) + np.multiply.outer(populations[0], 1 - shares)
    cube[:, 1, 1] = np.nan
    header = {
        "CTYPE1": "RA---TAN",
        "CTYPE2": "DEC--TAN",
        "CRVAL1": 83.8,
        "CRVAL2": -5.4,
        "CD1_1": -1e-4,
        "CD2_2": 1e-4,
    }
    header |= {
        "CTYPE3": "WAVE",
        "CUNIT3": "m",
        "CRPIX3": 101,
        "CRVAL3": MICRONS[100] * 1e-6,
        "CD3_3": np.diff(MICRONS)[0] * 1e-6,
    }
    fits.writeto(tmp_path / "cube.fits", cube, fits.Header(header | {"BUNIT": "MJy/sr"}))
    for result in (
        screen.diagnose(tmp_path / "cube.fits"),
        screen.fit(tmp_path / "cube.fits", sampled),
    ):
        write_maps(
            result.maps, result.source.observation.header, Output(tmp_path / "maps.fits", True)
        )
        image, written = fits.getdata(tmp_path / "maps.fits", "IONISED_SHARE", header=True)
        np.testing.assert_allclose(image, np.where(np.isnan(cube[0]), np.nan, shares), atol=0.17)
        assert WCS(written).pixel_to_world(2, 1) == WCS(
            fits.Header(header)
        ).celestial.pixel_to_world(2, 1)
    with pytest.raises(InputError, match="never overwritten"):
        write_maps(result.maps, None, Output(tmp_path / "cube.fits"))


@pytest.mark.parametrize(("seed", "n_columns"), [(0, 30), (1, 2000), (2, 20_000)])
def test_the_search_equals_scipys_nnls(seed, n_columns):
    random = np.random.default_rng(seed)
    columns = random.exponential(1, (n_columns, 40)) + 2
    columns /= np.linalg.norm(columns, axis=1, keepdims=True)
    target = random.exponential(1, 40)
    members, weights = nonnegative.solve(columns.astype(np.float32), target)
    np.testing.assert_allclose(
        np.bincount(members, weights, n_columns), nnls(columns.T, target)[0], atol=1e-3
    )


def test_fit_finds_known_shares_with_intervals_that_hold_them(sampled, tmp_path):
    other = screen_in_process(tmp_path / "other", sample=600, carbons="25:200", seed=6)
    table = known_mixtures(sampled.folder.root, other.folder.root, 10)
    assert table.filter(quantity="ionised_share")["mean_error"].item() < 0.1
    assert table["coverage"].mean() >= 0.75


def test_fit_names_the_classes_that_a_database_lacks(benzenoids, mixed):
    fit = screen.fit(Observation.of(MICRONS, mixed), benzenoids, "charge in (0, 1)")
    assert fit.as_dict()["missing_classes"] == ["anion", "dication", "medium", "large"]
    assert fit.components["share"].sum() == pytest.approx(1)
    assert len(fit.plot().axes) == 4


def test_the_diagnostics_papers_experiments(sampled, benzenoids, tmp_path):
    results = reproduce_diagnostics(sampled.folder.root, tmp_path / "a", 3000, 10)
    assert results.tables["table-1"]["f1"][-1] > 0.85
    assert len(results.tables["other-runs"]) == 5
    small = reproduce_diagnostics(benzenoids.folder.root, tmp_path / "b", 800, 5)
    assert "medium anion, large anion" in small.notes[0]


@pytest.mark.slow
def test_every_real_observation_is_read(data):
    units = {"IRAS22023_CWsub.txt": {"wavelength_unit": "um", "flux_unit": "Jy"}}
    observations = {
        path.name: read_observation(path, **units.get(path.name, {}))
        for path in (data / "observed").iterdir()
    }
    assert screen.diagnose(observations["sample_data_jwst.fits"]).answer == "no PAH bands in range"
    # The others are single MIRI segments, and a faint source without its continuum.
    bright = [name for name in observations if re.match("Orion|Lai|galaxy|sample_data_[NV]", name)]
    assert [screen.diagnose(observations[name]).answer for name in bright] == ["ok"] * 6


def test_the_ionised_share_follows_the_band_ratio_over_ngc_7023(data):
    correlation, n_pixels = cube_correlation(data / "observed/sample_data_NGC7023.fits")
    assert correlation >= 0.8
    assert n_pixels > 150


@pytest.mark.slow
def test_real_dft_spectra_are_told_apart_by_charge(data):
    test = References.read([data / "dft_spectra.parquet"]).in_folds([0, 1])
    assert min(real_test(Model("held-out"), test)["neutral_recall", "ion_recall"].row(0)) >= 0.9
