import io

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import same_color
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import stats
from sklearn import metrics

from stanrvm import Generic, RVMError, plots, rvm
from tests.examples import logistic_rows, quick, responses

TEST = responses(100, seed=1)
FOR_NUMBERS = {"regression_band", "predicted", "residuals", "pit"}
REFUSED = {
    "gaussian": {
        "decision_surface",
        "confusion_matrix",
        "roc",
        "precision_recall",
        "cost_curve",
        "decision_curve",
    },
    "bernoulli": FOR_NUMBERS,
    "categorical": FOR_NUMBERS | {"cost_curve", "decision_curve"},
}
REFUSED["poisson"] = REFUSED["gaussian"]


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.mark.slow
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


@pytest.mark.usefixtures("few_folds")
def test_the_overview_leads_with_the_largest_effect_and_traces_no_approximation():
    table = responses(150, seed=2).select_dtypes(float).iloc[:, :2].set_axis(["a", "b"], axis=1)
    table["c"] = np.random.default_rng(0).normal(size=150)
    fit = rvm("y ~ .", table.assign(y=3 * table.c + table.a), noise=0.5, engine="ep", seed=1)
    figure = fit.plot()
    assert figure.axes[0].get_xlabel() == fit.summary().effects.term[0] == "c"
    assert not any("Trace" in ax.get_title() for ax in figure.axes)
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


@pytest.mark.parametrize(
    "name", ["effect", "decision_surface", "roc", "precision_recall", "calibration"]
)
def test_a_class_has_the_same_colour_in_every_plot(name, fit_of, ax):
    fit = fit_of("categorical", "nuts")
    handles, labels = getattr(plots, name)(fit, ax=ax).get_legend_handles_labels()
    reference = plots.effect(fit, "x1").get_lines()
    for k, label in enumerate(fit.classes):
        (own,) = (h for h, text in zip(handles, labels, strict=True) if label in text)
        colour = own.get_color() if isinstance(own, Line2D) else own.get_facecolor()[0]
        assert same_color(colour, reference[k].get_color())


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


def test_a_waterfall_runs_from_the_baseline_to_the_rows_linear_predictor(fit, ax):
    shares = fit.explain(TEST[3:4]).iloc[0]
    bars = plots.waterfall(fit, TEST.iloc[3].to_dict(), ax=ax).patches
    assert bars[0].get_x() == pytest.approx(shares.baseline)
    assert bars[-1].get_x() + bars[-1].get_width() == pytest.approx(shares.sum())
    with pytest.raises(RVMError, match="one row, and was given 100"):
        plots.waterfall(fit, TEST)


def test_a_forest_plot_draws_the_effects(fit, ax):
    options = {"terms": "x1", "by": "region", "scale": "odds_ratio"}
    ends = np.array(plots.forest(fit, ax=ax, **options).collections[0].get_segments())[..., 0]
    np.testing.assert_allclose(ends, fit.effects(**options)[["lower", "upper"]])
    assert ax.get_yticklabels()[0].get_text().endswith("region east")


def test_a_decision_curve_draws_the_net_benefit(fit, ax):
    cuts, drawn = plots.decision_curve(fit, TEST, ax=ax).lines[0].get_xydata().T
    np.testing.assert_allclose(drawn, fit.thresholds(TEST, at=cuts).net_benefit)


@pytest.mark.slow
def test_a_rare_outcomes_calibration_fills_its_axes(ax):
    data = logistic_rows(np.random.default_rng(0), 1_500, -6).assign(x0=lambda d: d.x1 / 2)
    plots.calibration(rvm("y ~ x0", data, engine="evidence", seed=1), ax=ax)
    points = (ax.transData + ax.transAxes.inverted()).transform(ax.collections[1].get_offsets())
    assert len(points) >= 6
    assert np.ptp(points[:, 0]) > 0.5


def test_only_the_commonest_of_many_levels_are_drawn(ax):
    data = responses(400).assign(town=[f"t{n % 79}" for n in range(400)])
    plots.effect(quick("gaussian", "evidence", data, "x1 + town"), "town", ax=ax)
    assert len(ax.get_xticklabels()) == 15
    assert "of 79" in ax.get_xlabel()
