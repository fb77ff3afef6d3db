import re
import runpy
import subprocess
import sys

import pandas as pd
import pytest

from tests.examples import ROOT
from vignettes.render import executed

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("vignettes/*.md")])
WITH_CODE = [page for page in PAGES if "```python" in page.read_text("utf-8")]


@pytest.mark.parametrize("page", WITH_CODE, ids=lambda page: page.name)
def test_every_example_runs_and_makes_its_output_and_figures(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "figures").mkdir()
    text = page.read_text("utf-8")
    fresh = executed(text, page.name)
    assert fresh.count("```text") >= max(text.count("```text"), 1)
    drawn = {f"figures/{path.name}" for path in (tmp_path / "figures").iterdir()}
    assert drawn == set(re.findall(r"!\[.*?\]\((figures/.*?)\)", text))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_project_leads_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_demo_prints_a_summary_and_writes_the_posterior(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "vignettes" / "demo.py"))
    assert "Confusion matrix" in capsys.readouterr().out
    assert len(pd.read_csv("posterior.csv")) >= 4000


def test_the_site_builds_strictly_with_the_reference(tmp_path):
    subprocess.run([sys.executable, ROOT / "tools" / "manual.py", tmp_path], check=True)
    assert "predict_interval" in (tmp_path / "docs" / "reference.html").read_text("utf-8")


def test_every_test_that_the_promises_name_exists():
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs" / "promises.md").read_text("utf-8"))
    code = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/*.py"))
    assert len(named) > 19
    assert [name for name in named if f"def {name}(" not in code] == []
