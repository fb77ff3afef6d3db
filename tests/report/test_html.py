from html.parser import HTMLParser

import pytest

from tests.examples import quick, responses

pytestmark = pytest.mark.slow

HOSTILE = "<script>alert(1)</script>"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_a_notebook_shows_the_same_figures_as_the_text(fit):
    evaluation = fit.evaluate()
    assert fit.formula in Page(fit._repr_html_()).texts
    assert f"{fit.draws().mu.mean():.3f}" in Page(fit.summary()._repr_html_()).texts
    assert evaluation._overall("log_loss") in Page(evaluation._repr_html_()).texts


@pytest.mark.usefixtures("few_folds")
def test_a_report_loads_nothing_and_keeps_a_users_text_as_text(tmp_path):
    data = responses().rename(columns={"x2": HOSTILE})
    data = data.replace({"low": HOSTILE, "west": '"><img src=x>'})
    fit = quick("categorical", "evidence", data, f"x1 + region + `{HOSTILE}`")
    fit.to_html(tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    assert "script" not in page.tags
    assert HOSTILE in page.texts
    assert [link[:22] for link in page.links] == ["data:image/png;base64,"]


def test_a_report_names_no_training_row_unless_asked(tmp_path, few_folds):
    table = responses().set_axis([f"PATIENT{i}" for i in range(90)])
    fit, path = quick("bernoulli", "evidence", table), tmp_path / "report.html"
    for rows in (False, True):
        fit.to_html(path, **({"rows": True} if rows else {}))
        assert ("PATIENT" in path.read_text("utf-8")) == rows
