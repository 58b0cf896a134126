import json

import numpy as np
import pytest
from astropy import units
from astropy.io import fits
from astropy.modeling.models import BlackBody
from astropy.wcs import WCS
from dust_extinction.averages import CT06_MWLoc
from scipy.optimize import nnls
from sedpy import observate

import screen
from benchmarks.mixtures import known_mixtures
from benchmarks.observations import SOURCES, cube_correlation, described
from benchmarks.papers.diagnostics import reproduce_diagnostics
from schemas.errors import InputError
from screen import Observation
from screen.analysis import database_library, nonnegative, pivoting
from tests.helpers import CORONENE

MICRONS = np.linspace(5.2, 14.6, 3000)
CONTINUUM = 0.2 + (MICRONS / 10) ** 3


def drude(peak, fwhm, microns=MICRONS):
    """Of height 1."""
    return (fwhm / peak) ** 2 / ((microns / peak - peak / microns) ** 2 + (fwhm / peak) ** 2)


def usual_bands(microns=MICRONS):
    bands = (
        (3.29, 0.04, 0.3),
        (6.22, 0.19, 1),
        (7.7, 0.55, 1.4),
        (8.6, 0.3, 0.5),
        (11.25, 0.25, 1.2),
    )
    return sum(height * drude(peak, fwhm, microns) for peak, fwhm, height in bands)


@pytest.fixture(scope="module")
def populations(sampled):
    """The MLP's mean emission of flat, medium-sized molecules in two charges."""

    def mean(charge):
        where = f"charge = {charge} and planar and n_carbon between 45 and 95"
        spectra = sampled.spectra_at(sampled.query(where, limit=100)["spectrum_row"])
        return spectra.curves(1e4 / MICRONS, emission=True, profile="gaussian").mean(axis=0)

    return {charge: 100 * mean(charge) for charge in (0, 1)}


@pytest.fixture(scope="module")
def mixed(populations):
    return (populations[0] + populations[1]) / 2


def fitted(flux, microns=MICRONS, **options):
    return screen.fit(Observation.of(microns, flux), **options)


def test_the_ionised_share_of_known_populations(populations, mixed):
    assert fitted(populations[0]).ionised_share < 0.25
    assert fitted(populations[1]).ionised_share > 0.8
    fit = fitted(mixed)
    assert fit.ionised_share == pytest.approx(0.5, abs=0.15)
    assert fit.values["mean_carbons"] is None
    assert fit.intervals["mean_carbons"][0] < 60 < fit.intervals["mean_carbons"][1]
    assert screen.diagnose(Observation.of(MICRONS, mixed)).intervals == fit.intervals


def test_one_estimate_gives_the_headline_the_components_and_the_curves(mixed):
    fit = fitted(mixed + CONTINUUM)
    parts, curves = fit.components, fit.curves
    assert parts.filter(parts["charge"] != 0)["share"].sum() == pytest.approx(fit.ionised_share)
    by_part = curves.select(*fit.charge, "continuum", "other_features").sum_horizontal()
    np.testing.assert_allclose(by_part, curves["fit"])
    assert json.loads(json.dumps(fit.as_dict(), allow_nan=False))["answer"] == "ok"


def test_continuum_extinction_gas_lines_and_redshift_are_undone(mixed):
    lines = sum(30 * np.exp(-0.5 * ((MICRONS - at) / 0.004) ** 2) for at in (6.985, 8.3, 12.814))
    curve = CT06_MWLoc()
    screened = np.exp(-1.5 * curve(MICRONS * units.um) / curve(9.7 * units.um))
    fit = fitted((mixed + CONTINUUM + lines) * screened, MICRONS * 1.2, redshift=0.2)
    assert fit.ionised_share == pytest.approx(fitted(mixed).ionised_share, abs=0.15)
    assert 0.2 < fit.values["tau_silicate"] < 1.5 < fit.intervals["tau_silicate"][1]


@pytest.mark.parametrize(
    ("unit", "factor", "power_unit"),
    [
        ("MJy/sr", 1e-6, "W / (sr m2)"),
        ("erg/s/cm2/um", 1e-23 * 2.99792458e14 / (2 * MICRONS) ** 2, "W / m2"),
        ("W/m2/cm-1", 1e-26 * 2.99792458e10, "W / m2"),
    ],
)
def test_band_fluxes_are_the_integrals_in_the_files_units(unit, factor, power_unit):
    observed = Observation.of(2 * MICRONS, (usual_bands() + CONTINUUM) * factor, flux_unit=unit)
    report = screen.fit(observed, draws=48, redshift=1).as_dict()
    inside = (MICRONS > 7.2) & (MICRONS < 8.2)
    expected = -np.trapezoid(1e-26 * usual_bands()[inside], 2.99792458e14 / (2 * MICRONS[inside]))
    found = report["band_fluxes"][1]
    assert (report["flux_unit"], found["band"], found["detected"]) == (power_unit, "7.7", True)
    assert found["flux"] / expected == pytest.approx(1, abs=0.1)
    assert 0 < found["flux_error"] < 0.1 * expected


def test_bins_keep_the_11_0_and_11_2_bands_apart():
    curves = fitted(usual_bands() + 0.6 * drude(11.0, 0.07), draws=48).curves
    blue, between, red = np.interp([11.0, 11.1, 11.25], curves["wavelength"], curves["flux"])
    assert between < 0.9 * min(blue, red)


def test_gaps_masks_and_the_window_are_left_out(mixed):
    flux = np.where((MICRONS > 9.5) & (MICRONS < 10.2), np.nan, mixed)
    fit = fitted(flux, draws=48, window=(5.5, 14), mask=[(12.75, 12.9)])
    expected = [[5.5, 9.5], [10.2, 12.75], [12.9, 14]]
    np.testing.assert_allclose(fit.as_dict()["window_um"], expected, atol=0.02)
    with pytest.raises(InputError, match="a mask is"):
        fitted(flux, mask=[(1200, 1300)])


@pytest.mark.parametrize("seed", range(12))
def test_dust_alone_has_no_pahs(seed):
    random = np.random.default_rng(seed)
    microns = np.geomspace(2.8, 20, random.choice([300, 3000]))
    flux = 0
    for kelvin in np.exp(random.uniform(np.log(30), np.log(3000), 3)):
        dust = BlackBody(kelvin * units.K)(microns * units.um).value / microns ** random.uniform(
            0, 2
        )
        flux += random.random() * dust / dust.max()
    curve = CT06_MWLoc()
    flux *= np.exp(-(seed % 3) * curve(microns * units.um) / curve(9.7 * units.um))
    noisy = flux * random.normal(1, random.choice([0, 0.02]), len(flux))
    assert fitted(noisy, microns).answer == "no PAH bands detected"


def test_what_cannot_be_told_is_not_ok(mixed):
    alien = sum(np.exp(-0.5 * ((MICRONS - at) / 0.08) ** 2) for at in (6.2, 9.6, 10.1, 14.3))
    cases = {
        "no PAH bands in range": (CONTINUUM, MICRONS / 8),
        "too narrow": (mixed[:1200], MICRONS[:1200]),
        "poor fit": (alien, MICRONS),
        "redshift of about 0.1": (usual_bands() + CONTINUUM, MICRONS * 1.12),
    }
    for answer, arrays in cases.items():
        fit = fitted(*arrays, draws=48)
        assert answer in fit.answer
        assert (fit.values, fit.charge, fit.ionised_share) == ({}, {}, None)
        assert fit.plot().axes


def test_a_cube_becomes_maps_that_keep_its_sky_and_settings(cli, tmp_path, populations):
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
    headline = json.loads(cli("fit", "cube.fits", "--field", "8eV", "--draws", 48, "--json").out)
    with fits.open(tmp_path / "cube-fit.fits") as maps:
        image, written = maps["IONISED_SHARE"].data, maps["IONISED_SHARE"].header
        np.testing.assert_allclose(image, np.where(np.isnan(cube[0]), np.nan, shares), atol=0.2)
        assert np.nanmean(image) == pytest.approx(headline["ionised_share"], abs=0.08)
        flux = headline["band_fluxes"][0]["flux"]
        assert np.nanmean(maps["FLUX_6_2"].data) / flux == pytest.approx(1, abs=0.05)
        assert {"IONISED_SHARE_ERROR", "FLUX_6_2_ERROR", "RESIDUAL"} <= {hdu.name for hdu in maps}
        assert (written["FIT FIELD"], maps["FLUX_6_2"].header["BUNIT"]) == ("8 eV", "W / (sr m2)")
    sky = WCS(fits.Header(header)).celestial
    assert WCS(written).pixel_to_world(2, 1) == sky.pixel_to_world(2, 1)
    assert "never overwritten" in cli("fit", "cube.fits", "--maps", "cube.fits").err


@pytest.mark.parametrize(("seed", "n_columns"), [(0, 30), (1, 2000)])
def test_the_search_fits_as_well_as_scipys_nnls(seed, n_columns):
    random = np.random.default_rng(seed)
    columns = random.exponential(1, (n_columns, 40)) + 2
    columns /= np.linalg.norm(columns, axis=1, keepdims=True)
    target = random.exponential(1, 40)
    members, weights = nonnegative.solve(columns.astype(np.float32), target)
    left = np.linalg.norm(target - weights @ columns[members])
    assert left == pytest.approx(nnls(columns.T, target)[1], rel=1e-4)


@pytest.mark.parametrize("gives_up", [False, True])
@pytest.mark.parametrize(("n_columns", "n_bins"), [(25, 60), (60, 25)])
def test_any_guess_leads_to_scipys_nnls(n_columns, n_bins, gives_up, monkeypatch):
    random = np.random.default_rng(n_bins)
    columns = random.exponential(1, (n_columns, n_bins))
    columns[1] = columns[0]
    columns /= np.linalg.norm(columns, axis=1, keepdims=True)
    targets = random.normal(1, 1, (30, n_bins))
    if gives_up:
        monkeypatch.setattr(pivoting, "_switch_columns", lambda *_: None)
    weights = pivoting.solve_from_guess(columns, targets, random.random(n_columns) < 0.3)
    assert weights.min() >= 0
    left = np.linalg.norm(targets - weights @ columns, axis=1)
    np.testing.assert_allclose(left, [nnls(columns.T, each)[1] for each in targets], rtol=1e-5)


def test_a_large_database_is_searched_beyond_its_sample(sampled, monkeypatch):
    monkeypatch.setattr(database_library, "_SAMPLED_ROWS", 300)
    flux = sampled.spectra([1234], 1).curves(1e4 / MICRONS, emission=True, profile="gaussian")[0]
    fit = fitted(flux, db=sampled, draws=48, fwhm=15, redshift=0, field=6)
    assert fit.n_candidates == 24_000
    assert fit.components["molecule_id", "charge"].row(0) == (1234, 1)


def test_fit_names_the_classes_that_a_database_lacks(benzenoids):
    flux = benzenoids.spectra(range(300, 400), 1).curves(1e4 / MICRONS, emission=True).sum(axis=0)
    fit = fitted(flux, db=benzenoids, where="charge in (0, 1)")
    assert fit.as_dict()["missing_classes"] == ["anion", "dication", "small", "medium", "large"]


def test_the_grid_has_tracks_and_places_a_source(cli, tmp_path):
    microns = np.geomspace(2.8, 15, 1500)
    table = np.column_stack([microns, usual_bands(microns) + microns / 20])
    np.savetxt(tmp_path / "a.txt", table, header="wavelength (um)  flux (Jy)")
    report = json.loads(cli("grid", "a.txt", "--field", "40000K", "--json").out)
    assert {"11.2/3.3", "11.2/7.7"} <= {row["ratio"] for row in report["sources"]["a.txt"]}
    hard = np.array([[row["11.2/3.3"], row["11.2/7.7"]] for row in report["grid"]]).reshape(6, 5, 2)
    assert (np.diff(hard[..., 0], axis=0) > 0).all()
    assert (np.diff(hard[..., 1], axis=1) < 0).all()
    assert (screen.ratio_grid("6000K").table["11.2/3.3"] > hard[..., 0].ravel()).all()


@pytest.mark.parametrize("engine", ["physics", "mlp"])
def test_photometry_equals_sedpys_own(engine):
    spectra, redshift = screen.predict(CORONENE, 1, engine), 0.7
    angstroms = np.geomspace(4.5e4, 3e5, 8000)
    rest = (1 + redshift) * 1e8 / angstroms
    per_wavenumber = spectra.curves(rest, emission=True, profile="gaussian")[0] * (1 + redshift)
    per_wavenumber *= np.where(rest > 2900, 0.66, 1)
    for name, found in spectra.photometry("F560W, f1280w, F2100W", redshift).items():
        curve = observate.Filter(f"jwst_{name.lower()}")
        magnitudes = [curve.ab_mag(angstroms, each / angstroms**2) for each in (per_wavenumber, 1)]
        assert found[0] == pytest.approx(10 ** (-0.4 * (magnitudes[0] - magnitudes[1])), rel=5e-3)
    with pytest.raises(InputError, match="no emission"):
        spectra.photometry(["F200W"])


def test_the_diagnostics_papers_experiments(sampled, benzenoids, tmp_path):
    results = reproduce_diagnostics(sampled.folder.root, tmp_path / "a", 3000, 10)
    assert results.tables["table-1"]["f1"][-1] > 0.85
    assert len(results.tables["other-runs"]) == 5
    small = reproduce_diagnostics(benzenoids.folder.root, tmp_path / "b", 800, 5)
    assert "medium anion, large anion" in small.notes[0]


@pytest.mark.parametrize("name", SOURCES)
def test_real_sources_are_fitted(data, name):
    path = data / "observed" / SOURCES[name]
    found = described(screen.fit(path))
    assert (found["answer"], found["residual"] < 0.125) == ("ok", True)
    assert found["fitted_6_2"] == pytest.approx(1, abs=0.15)
    cut = screen.fit(path, window=(2.75, 15.3))
    assert cut.ionised_share == pytest.approx(found["ionised_share"], abs=0.05)


def test_miris_segments_are_joined_and_one_alone_is_not_ok(data):
    segments = sorted((data / "observed").glob("VV114_MIRI_*"))
    assert screen.fit(segments, redshift=0.02).answer == "ok"
    assert "redshift of about 0.02" in screen.fit(segments).answer
    assert all(screen.fit(each, redshift=0.02, draws=48).answer != "ok" for each in segments)


def test_the_ionised_share_follows_the_band_ratio_over_ngc_7023(data):
    fit = screen.fit(data / "observed/sample_data_NGC7023.fits", draws=48)
    correlation, n_pixels = cube_correlation(fit.maps)
    assert correlation >= 0.8
    assert n_pixels > 150
    low, high = np.nanpercentile(fit.maps["ionised_share"], [10, 90])
    assert low < fit.ionised_share < high


@pytest.mark.slow
@pytest.mark.lengthy
def test_intervals_hold_the_truth_for_real_dft(data):
    table = known_mixtures(data, 24)
    assert table["coverage"].mean() >= 0.8
