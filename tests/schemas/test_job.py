import pytest

from schemas.errors import InputError
from schemas.job import load_job
from tests.helpers import ROOT


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_hexagon = 5", "max_hexagon: unknown field .did you mean max_hexagons"),
        ("max_hexagons = 0", "max_hexagons: .*greater than or equal to 1"),
        ("max_hexagons = 99", "max_hexagons: .*less than or equal to 17"),
        ("max_hexagons = true", "max_hexagons: .*integer"),
        ("max_hexagons = 5\ncharges = [3]", "charges: .*among -1, 0, 1 and 2"),
        ("max_hexagons = 5\nengine = 'dft'", "engine: .*mlp"),
        ("max_hexagons = 5\ncarbons = '30:20'", "carbons: .*MIN <= MAX"),
        ("max_hexagons = 5\ncarbons = 'many'", "carbons: .*MIN:MAX"),
        ("max_hexagons = 5\npentagons = 1", "pentagons: needs sample"),
        ("max_hexagons = 5\nsample = 5", "not max_hexagons and sample"),
        ("sample = 5", "carbons: sample needs a range"),
        ("sample = 5\ncarbons = '10:401'", "within 6:400"),
        ("", "give one of"),
        ("max_hexagons == 5", "not a TOML file"),
    ],
)
def test_mistakes_are_named_by_field(tmp_path, text, message):
    (tmp_path / "job.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_job(tmp_path / "job.toml")


def test_options_override_the_file_whose_paths_are_its_own(tmp_path):
    (tmp_path / "job.toml").write_text('\ufeffInput = "a.smi"\nlimit = 5\ncharges = "1, -1"\r\n')
    job = load_job(tmp_path / "job.toml", limit=7, select=None)
    assert (job.input, job.limit, job.charges) == (tmp_path / "a.smi", 7, [-1, 1])


def test_where_a_job_runs_is_not_part_of_its_identity():
    here = load_job(None, max_hexagons=3, workers=1, out="a")
    assert here.identity() == load_job(None, max_hexagons=3, address="head:1", out="b").identity()


def test_shipped_job_files_are_valid():
    jobs = {path.stem: load_job(path) for path in (ROOT / "jobs").glob("*.toml")}
    assert (jobs["million"].limit, jobs["sampled"].carbons) == (1_000_000, (20, 200))
