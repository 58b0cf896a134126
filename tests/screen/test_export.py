import csv
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from astropy.table import Table

import screen
from schemas.errors import InputError
from screen.formats.outputs import Output
from screen.formats.references.importing import import_references
from screen.plots.database import KINDS
from screen.plots.style import save_figure
from tests import helpers as h
from tests.helpers import screen_in_process

NAMES = ['=HYPERLINK("x")', "<b>&$x^$", "two\nlines\n$$$$"]


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    folder = tmp_path_factory.mktemp("named")
    rows = {"smiles": [h.PYRENE, h.HELICENE_5, h.PHENALENYL], "name": NAMES, "charge": [1, 0, -1]}
    pl.DataFrame(rows).write_parquet(folder / "in.parquet")
    return screen_in_process(folder / "db", input=folder / "in.parquet")


@pytest.mark.parametrize("suffix", ["parquet", "csv", "sdf", "xyz"])
def test_exports_read_back_as_the_same_molecules_and_charges(named, tmp_path, suffix):
    assert named.export(tmp_path / f"a.{suffix}") == 3
    again = screen_in_process(tmp_path / "again", input=tmp_path / f"a.{suffix}")
    assert again.query(columns="structure_key, charge").equals(
        named.query(columns="structure_key, charge")
    )
    with pytest.raises(InputError, match="never overwritten"):
        named.export(tmp_path / f"a.{suffix}")


def test_names_stay_text(named, tmp_path):
    named.export(tmp_path / "a.csv", columns="user_name, charge")
    with (tmp_path / "a.csv").open(newline="") as file:
        assert list(csv.reader(file))[1:] == [
            ["'" + NAMES[0], "1"],
            [NAMES[1], "0"],
            [NAMES[2], "-1"],
        ]
    named.export(tmp_path / "a.smi")
    assert len((tmp_path / "a.smi").read_text().splitlines()) == 3
    save_figure(named.plot("structures"), Output(tmp_path / "a.png"))


def test_a_smiles_list_has_each_molecule_once(benzenoids, tmp_path):
    benzenoids.export(tmp_path / "a.smi", sort="charge")
    assert len((tmp_path / "a.smi").read_text().splitlines()) == 446


def test_spectra_have_units(named, tmp_path):
    spectra = named.spectra_at(pl.Series([0, 1, 2]))
    named.export(tmp_path / "a.ecsv")
    named.export(tmp_path / "a.fits", energy_ev=4)
    columns, rows = Table.read(tmp_path / "a.ecsv"), Table.read(tmp_path / "a.fits", "SPECTRA")
    np.testing.assert_allclose(
        columns["intensity_2_-1"].quantity.to_value("km/mol"), spectra.intensity[2], rtol=1e-6
    )
    np.testing.assert_allclose(columns["wavenumber"].quantity.to_value("1/cm"), spectra.wavenumber)
    np.testing.assert_allclose(
        rows["flux"].quantity.to_value("eV cm").sum(axis=1) * 11.88, 4, rtol=1e-3
    )


def test_pahdb_xml_holds_the_physics_engines_lines(named, tmp_path):
    named.export(tmp_path / "a.xml")
    disguised = (tmp_path / "a.xml").read_text().replace("<method>predicted", "<method>RB3LYP")
    (tmp_path / "b.xml").write_text(disguised)
    table = import_references([tmp_path / "b.xml"]).table
    assert table["structure_key", "charge"].equals(named.query(columns="structure_key, charge"))
    expected = screen.predict(h.PYRENE, 1, "physics").lines[0]
    np.testing.assert_allclose(table["wavenumbers"][0], expected[0], atol=0.1)
    with pytest.raises(InputError, match="predicted, not calculated"):
        import_references([tmp_path / "a.xml"])


def test_pahdb_xml_has_the_layout_of_nasas(named, tmp_path, data):
    def layout(element):
        children = dict.fromkeys(layout(child) for child in element)
        return element.tag, tuple(element.attrib), tuple(children)

    named.export(tmp_path / "a.xml")
    ours, theirs = (
        ElementTree.parse(p).getroot()
        for p in (tmp_path / "a.xml", data / "pahdb/pahdb-theoretical_cutdown.xml")
    )
    assert (ours.tag, list(ours.attrib)) == (theirs.tag, list(theirs.attrib))
    # PAHdb 4.00 added these two to the layout of the excerpt.
    for tag in ("n_ch", "n_ch3"):
        ours[1][0].remove(ours[1][0].find(f"{{*}}{tag}"))
    assert layout(ours[1][0]) == layout(theirs[1][1])


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_plot_is_drawn(benzenoids, tmp_path, kind):
    figure = benzenoids.plot(kind, "n_rings > 4")
    save_figure(figure, Output(tmp_path / "a.svg"))
    assert (tmp_path / "a.svg").stat().st_size > 10_000


def test_plots_show_the_stored_values(benzenoids):
    axes = benzenoids.plot(
        "sum", "charge = 1", emission=True, unit="cm-1", limits=(5, 4000), profile="gaussian"
    ).axes[0]
    assert np.trapezoid(*axes.lines[0].get_data()[::-1]) == pytest.approx(6000, rel=0.01)
    assert (
        benzenoids.plot("density", x="n_rings", y="n_carbon")
        .axes[0]
        .collections[0]
        .get_array()
        .sum()
        == 1784
    )
    with pytest.raises(InputError, match="nothing to plot"):
        benzenoids.plot("spectra", "n_carbon > 999")
