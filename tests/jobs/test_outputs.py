"""Nothing that pahscreen did not make from the same input is replaced."""

from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from astropy.io import fits
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.papers.results import Results
from schemas.errors import InputError
from screen.dft import OWN_RESULTS
from screen.formats.outputs import Output
from screen.plots.style import save_figure
from tests import helpers as h

DB = "<the database>"


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["plot", DB, "--limit", 1], "paper.pdf"),
        (["export", DB, "--limit", 1], "mine.smi"),
        (["predict", h.PYRENE], "mine.csv"),
        (["import", OWN_RESULTS], "mine.parquet"),
        (["evaluate", OWN_RESULTS, "--include-trained"], "mine.csv"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_a_users_file_is_replaced_only_on_request(cli, benzenoids, tmp_path, arguments, name):
    command = [benzenoids.folder.root if each == DB else each for each in arguments]
    (tmp_path / name).write_text("mine")
    assert "--overwrite" in cli(*command, "--out", name).err
    assert (tmp_path / name).read_text() == "mine"
    assert cli(*command, "--out", name, "--overwrite").ok
    assert [path.read_bytes() != b"mine" for path in tmp_path.iterdir()] == [True]


@pytest.mark.parametrize("suffix", [".png", ".pdf", ".svg", ".eps", ".jpg"])
def test_a_figure_is_replaced_only_if_unchanged_and_of_the_same_input(tmp_path, suffix):
    path, figure = tmp_path / f"a{suffix}", Figure(figsize=(1, 1))
    for _ in range(2):
        save_figure(figure, Output(path, origin="one input"))
    with pytest.raises(InputError, match="never overwritten"):
        save_figure(figure, Output(path, origin="another input"))
    if suffix == ".png":
        with Image.open(path) as image:
            image.verify()
    # As when the figure is edited, or a paper that includes it is saved under its name.
    path.write_bytes(path.read_bytes() + b"\n")
    with pytest.raises(InputError, match="never overwritten"):
        save_figure(figure, Output(path, origin="one input"))


def test_another_cube_of_the_same_name_does_not_replace_the_maps(cli, benzenoids, tmp_path):
    microns = np.linspace(5.2, 14.6, 200)
    header = fits.Header({"CUNIT3": "um", "CRPIX3": 1, "CRVAL3": 5.2, "CDELT3": microns[1] - 5.2})
    header["BUNIT"] = "Jy"
    for charge in (0, 1):
        flux = (
            benzenoids.spectra(range(300, 400), charge)
            .curves(1e4 / microns, emission=True)
            .sum(axis=0)
        )
        (tmp_path / str(charge)).mkdir()
        fits.writeto(
            tmp_path / f"{charge}/cube.fits", flux[:, None, None] * np.ones((2, 2)), header
        )
    options = (
        "--db",
        benzenoids.folder.root,
        "--where",
        "n_rings = 7",
        "--draws",
        48,
        "--no-plot",
    )
    assert cli("fit", "0/cube.fits", *options).ok
    assert cli("fit", "0/cube.fits", *options, "--energy", 8).ok
    maps = (tmp_path / "cube-fit.fits").read_bytes()
    assert "cube-fit.fits exists" in cli("fit", "1/cube.fits", *options).err
    assert (tmp_path / "cube-fit.fits").read_bytes() == maps


def test_an_experiments_folder_keeps_an_edited_table_and_another_inputs(tmp_path):
    table = pl.DataFrame({"a": [1]})
    for _ in range(2):
        Results(tmp_path / "out", "one input").add_table("table", table)
    with pytest.raises(InputError, match="never overwritten"):
        Results(tmp_path / "out", "another input")
    (tmp_path / "out/table.csv").write_text("edited")
    with pytest.raises(InputError, match="never overwritten"):
        Results(tmp_path / "out", "one input")


def test_control_characters_in_a_name_leave_svg_and_xml_well_formed(cli, tmp_path):
    (tmp_path / "a.csv").write_text(
        f"name,smiles\n\x1b[32mone\ufffe,{h.PYRENE}\n", encoding="utf-8"
    )
    h.screen_in_process(tmp_path / "db", input=tmp_path / "a.csv", charges=[0])
    for command, name in (("plot", "a.svg"), ("export", "a.xml")):
        assert cli(command, "db", "--out", name).ok
        ElementTree.parse(tmp_path / name)
        assert "32mone" in (tmp_path / name).read_text()
