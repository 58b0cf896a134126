"""The manual's Python examples run, in order, page by page."""

import re
import runpy
import shlex
import shutil

import numpy as np
import pytest

import screen
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_examples_run(page, benzenoids, sampled, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(benzenoids.folder.root, "million.pahdb")
    shutil.copytree(sampled.folder.root, "sampled.pahdb")
    code = "\n".join(examples(page))
    (tmp_path / "examples.py").write_text(code)
    names = runpy.run_path("examples.py")
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) >= code.count("print(")
    assert not re.search(r"\bnan\b", printed)
    for value in names.values():
        values = value.intensity if isinstance(value, screen.Spectra) else value
        if isinstance(values, np.ndarray):
            assert np.isfinite(values).all()
            assert values.any()
    for written in re.findall(r'(?:export|savefig)\("([^"]+)"', code):
        assert (tmp_path / written).stat().st_size > 1000


def test_the_three_questions_get_ten_answers_each(cli):
    section = (ROOT / "docs/screening.md").read_text().split("## Three questions")[1]
    lines = re.findall(r"^pahscreen (.*)", section.split("\n## ")[0], re.MULTILINE)
    outputs = [cli(*shlex.split(line)).out for line in lines]
    assert [len(out.splitlines()) for out in outputs[1::2]] == [11] * 3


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


def test_the_architecture_page_names_every_part_of_screen():
    text = (ROOT / "docs/architecture.md").read_text()
    parts = {path.parent.name for path in (ROOT / "screen").glob("**/__init__.py")}
    assert [part for part in parts if not re.search(rf"\b{part}\b", text)] == []
