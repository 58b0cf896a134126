"""The manual's Python examples run, in order, page by page."""

import re
import runpy
import shlex
import shutil

import pytest

from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_examples_run(page, benzenoids, sampled, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(benzenoids.folder.root, "million.pahdb")
    shutil.copytree(sampled.folder.root, "sampled.pahdb")
    script = tmp_path / "examples.py"
    script.write_text("\n".join(examples(page)))
    assert runpy.run_path(str(script))


def test_the_querying_pages_commands_run(benzenoids, cli):
    shutil.copytree(benzenoids.folder.root, "million.pahdb")
    lines = re.findall(r"^pahscreen (.*)", (ROOT / "docs/querying.md").read_text(), re.MULTILINE)
    results = {line: cli(*shlex.split(line)) for line in lines if "orion" not in line}
    assert len(results) >= 4
    assert {line: done.err for line, done in results.items() if not done.ok} == {}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_format_page_defines_every_column(benzenoids):
    text = (ROOT / "docs/format.md").read_text()
    names = {re.sub(r"_\d+_\d$", "_BAND", name) for name in benzenoids.schema}
    assert [name for name in names if f"`{name}`" not in text] == []
