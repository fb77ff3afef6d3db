import re

import markdown
import pytest

from stanrvm import rvm
from tests.examples import claims

LABEL = r"<b>a|b</b> *[x](y)* $_1$ 5% \\ & #{~^}"


@pytest.fixture(scope="module")
def summary():
    data = claims().replace({"y": {"fraud": LABEL}}).rename(columns={"x1": "x_1"})
    return rvm("y ~ x_1 + region", data, engine="evidence", seed=1).summary()


def test_markdown_has_each_table_and_keeps_text_as_text(summary):
    page = markdown.markdown(summary.to_markdown(), extensions=["tables"])
    assert page.count("<table>") == len(str(summary).split("\n\n"))
    assert f"{summary.evaluation.overall.roc_auc:.3f}" in page
    assert not re.search("<(b|em|a|code)[ >]", page)
    assert "a|b" in page


def test_latex_has_each_table_and_keeps_text_as_text(summary):
    text = summary.to_latex()
    tables = re.findall(r"(?s)\\begin{tabular}{([lr]+)}(.*?)\\end{tabular}", text)
    assert len(tables) == len(list(summary._sections())) - 1
    for columns, body in tables:
        rows = [line for line in body.splitlines() if line.endswith(r"\\")]
        assert {row.count(" & ") + 1 for row in rows} == {len(columns)}
    assert not re.search(r"(?<!\\)[%#_^~$<>|]", text.replace("$-$", ""))
    assert r"x\_1" in text
