import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from jobs.cli import main
from tests.helpers import screen_in_process

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def data():
    """The reference data, which is not part of the project."""
    folder = os.environ.get("PAHSCREEN_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("PAHSCREEN_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def benzenoids(tmp_path_factory):
    """The 446 benzenoids of up to seven hexagons, in shards that do not divide their rows."""
    return screen_in_process(tmp_path_factory.mktemp("db") / "small.pahdb", 250, max_hexagons=7)


@pytest.fixture(scope="session")
def sampled(tmp_path_factory):
    out = tmp_path_factory.mktemp("db") / "sampled.pahdb"
    return screen_in_process(out, 8192, sample=6000, carbons="20:200", seed=5)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run the command in this process and in `tmp_path`. Any traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pahscreen", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        code = ended.value.code
        return SimpleNamespace(
            ok=not code, out=out, err=err + (code if isinstance(code, str) else "")
        )

    return run
