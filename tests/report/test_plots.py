import io

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy import stats
from sklearn import metrics

from stanrvm import Generic, RVMError, plots
from tests.examples import quick, responses

TEST = responses(100, seed=1)
REFUSED = {
    "gaussian": {
        "decision_surface",
        "confusion_matrix",
        "roc",
        "precision_recall",
        "cost_curve",
    },
    "bernoulli": {"regression_band", "predicted"},
    "categorical": {"regression_band", "predicted", "cost_curve"},
}
REFUSED["poisson"] = REFUSED["gaussian"]


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.mark.parametrize("family", REFUSED)
def test_each_plot_draws_on_the_axes_given_or_says_why_not(family, fit_of):
    for name in plots.__all__:
        plot, ax = getattr(plots, name), Figure().subplots()
        if name in REFUSED[family]:
            with pytest.raises(RVMError, match=r"Use |event="):
                plot(fit_of(family, "nuts"), ax=ax)
            continue
        assert plot(fit_of(family, "nuts"), ax=ax) is ax
        assert all([ax.has_data(), ax.get_title(), ax.get_xlabel(), ax.get_ylabel()])


@pytest.mark.parametrize(
    "case", [("one_vs_all", "gibbs"), ("student_t", "evidence"), ("poisson", "evidence")]
)
def test_the_overview_has_six_plots(case, fit_of):
    figure = fit_of(*case).sparsify(2).plot()
    assert sum(ax.has_data() for ax in figure.axes) == 6
    pyplot.close(figure)


def test_curves_match_scikit_learn(fit):
    event, p = TEST.y == "fraud", fit.predict_proba(TEST).fraud
    drawn = plots.roc(fit, TEST, ax=Figure().subplots()).lines[1].get_xydata()
    np.testing.assert_allclose(
        drawn.T, metrics.roc_curve(event, p, drop_intermediate=False)[:2]
    )
    drawn = plots.precision_recall(fit, TEST, ax=Figure().subplots()).lines[0].get_xydata()
    precision, recall, _ = metrics.precision_recall_curve(event, p)
    np.testing.assert_allclose(drawn[:0:-1].T, [recall[:-1], precision[:-1]])


def test_the_confusion_matrix_shows_the_counts(fit, ax):
    shown = [int(text.get_text()) for text in plots.confusion_matrix(fit, TEST, ax=ax).texts]
    assert shown == metrics.confusion_matrix(TEST.y, fit.predict(TEST)).ravel().tolist()


def test_an_effect_is_the_mean_prediction_with_that_column_set(fit, data, ax):
    for value, drawn in plots.effect(fit, "x1", ax=ax).lines[0].get_xydata()[::12]:
        assert drawn == pytest.approx(
            fit.predict_proba(data.assign(x1=value)).fraud.mean(), abs=0.03
        )


def test_the_drawn_boundary_is_where_the_probability_is_a_half(ax):
    fit = quick("bernoulli", "evidence", features="x1 + x2")
    points = plots.decision_surface(fit, ax=ax).collections[1].get_paths()[0].vertices
    p = fit.predict_proba(
        TEST.head(0).reindex(range(len(points))).assign(x1=points[:, 0], x2=points[:, 1])
    )
    np.testing.assert_allclose(p, 0.5, atol=0.02)


def test_the_prior_that_is_drawn_is_the_one_in_force(ax):
    fit = quick("bernoulli", "nuts", prior=Generic(a=3, b=12))
    density, edges, _ = plots.prior_posterior(fit, "w[1]", ax=ax).patches[0].get_data()
    np.testing.assert_allclose(
        density, stats.t.pdf((edges[1:] + edges[:-1]) / 2, 6, 0, 2), atol=0.02
    )


def test_a_users_text_is_never_mathematics_or_hidden(ax):
    data = responses().rename(columns={"x1": r"$\bad{$"})
    data["kind"] = data.kind.map({"low": "_low", "mid": r"$\oops$", "high": "a\nb"})
    plots.effect(quick("categorical", "evidence", data, r"`$\bad{$`"), ax=ax)
    ax.figure.savefig(io.BytesIO())
    shown = {text.get_text().strip() for text in ax.get_legend().get_texts()}
    assert shown == {"_low", r"\$\oops\$", r"a\nb"}
