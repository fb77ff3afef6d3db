from matplotlib.figure import Figure

from stanrvm import plots, rvm
from tests.examples import claims

EP = {"engine": "ep", "seed": 1, "draws": 100}


def test_two_fits_on_one_axis_get_their_own_colours_and_names():
    table, ax = claims(), Figure().subplots()
    for name in ("x1", "x2"):
        plots.roc(rvm(f"y ~ {name}", table, **EP), table, ax=ax)
    named = [line for line in ax.lines if "AUC" in line.get_label()]
    assert [line.get_label()[:7] for line in named] == ["y ~ x1:", "y ~ x2:"]
    assert named[0].get_color() != named[1].get_color()
