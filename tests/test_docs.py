import re
import runpy
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import stanrvm
from tests.examples import ROOT
from vignettes.render import executed

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("vignettes/*.md")])
WITH_CODE = [page for page in PAGES if "```python" in page.read_text("utf-8")]
#: The examples of these pages sample longest.
STUDIES = ("the-papers.md", "groups.md", "regression.md")

#: A run's diagnostics are Monte Carlo noise: in a line of their own, and in a table's last
#: columns.
_DIAGNOSTICS = re.compile(r"(?m)^(Run: .*chains|Rerun:).*(\n {9,11}\S.*)*| 1\.0\d\d +\d+ +\d+$")
_NUMBER = re.compile(r"-?\d[\d,]*\.?\d*(?:e[-+]\d+)?")


def printed_lines(page):
    """By each line's words, the numbers of every line that has them."""
    lines = defaultdict(list)
    for block in re.findall(r"```\n\n```text\n(.*?)```", page, re.DOTALL):
        for line in filter(str.strip, _DIAGNOSTICS.sub("", block).splitlines()):
            numbers = [float(n.replace(",", "")) for n in _NUMBER.findall(line)]
            lines[" ".join(_NUMBER.sub("#", line).split())].append(numbers)
    return lines


def stale_lines(page, fresh):
    """The printed lines that differ by more than another processor's draws would make them."""
    old, new = printed_lines(page), printed_lines(fresh)
    return [
        (words, old[words], new[words])
        for words in sorted({*old, *new})
        if len(old[words]) != len(new[words])
        or not np.allclose(old[words], new[words], rtol=0.1, atol=0.03)
    ]


def test_a_page_with_one_stale_word_or_number_is_caught():
    page = "```\n\n```text\nlog-loss 0.251\nrecall 0.80 of 1,200\n```"
    assert stale_lines(page, page.replace("0.251", "0.253")) == []
    for old, new in [("0.80", "0.60"), ("1,200", "900"), ("recall", "precision")]:
        assert stale_lines(page, page.replace(old, new))


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(
            page, marks=pytest.mark.study if page.name in STUDIES else pytest.mark.slow
        )
        for page in WITH_CODE
    ],
    ids=lambda page: page.name,
)
def test_every_example_runs_and_makes_its_output_and_figures(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "figures").mkdir()
    text = page.read_text("utf-8")
    fresh = executed(text, page.name)
    assert fresh.count("```text") == text.count("```text") > 0
    assert stale_lines(text, fresh) == []
    drawn = {f"figures/{path.name}" for path in (tmp_path / "figures").iterdir()}
    assert drawn == set(re.findall(r"!\[.*?\]\((figures/.*?)\)", text))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_project_leads_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.slow
def test_the_demo_prints_a_summary_and_writes_the_posterior(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "vignettes" / "demo.py"))
    assert "Confusion matrix" in (printed := capsys.readouterr().out)
    lengths = pd.read_csv("posterior.csv").groupby("chain").size()
    assert len(lengths) == 4
    assert f"4 chains x {lengths.min():,} draws" in printed


@pytest.mark.slow
def test_the_site_builds_strictly_with_the_reference(tmp_path):
    subprocess.run([sys.executable, ROOT / "tools" / "manual.py", tmp_path], check=True)
    reference = (tmp_path / "docs" / "reference.html").read_text("utf-8")
    names = [*stanrvm.__all__, *dir(stanrvm.Fit)]
    documented = {
        name.split(".")[-1] for name in re.findall(r'id="(stanrvm[\w.]*)"', reference)
    }
    assert [name for name in names if name[0] != "_" and name not in documented] == []


def test_every_test_that_the_promises_name_exists():
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs" / "contributing.md").read_text("utf-8"))
    code = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/*.py"))
    assert len(named) > 19
    assert [name for name in named if f"def {name}(" not in code] == []
