import functools
import pickle

import numpy as np
import onnxruntime
import pytest
import statsmodels.api as sm
from sksurv import metrics
from sksurv.util import Surv

from stanrvm import Fit, RVMError, compare, plots, rvm
from tests.examples import (
    visits,
)

TABLE, NEW = visits(200), visits(400, seed=1)
FAMILIES = ["flexible", "weibull", "lognormal"]


@functools.cache
def lifetimes(family="flexible"):
    noise = None if family == "flexible" else "~ x2"
    options = {"family": family, "noise": noise, "engine": "ep", "draws": 50, "seed": 1}
    return rvm("Surv(time, event) ~ x1 + arm", TABLE, **options)


@pytest.mark.parametrize("family", FAMILIES)
def test_its_probability_is_one_less_the_survival_here_and_in_onnx(family, tmp_path):
    risk = lifetimes(family).at_time(80)
    p = risk.predict_proba(NEW)
    assert (risk.classes, risk.event) == ((False, True), True)
    np.testing.assert_allclose(
        p[False], lifetimes(family).predict_survival(NEW, [80])[80.0], atol=1e-12
    )
    risk.to_onnx(tmp_path / "risk.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "risk.onnx")
    feed = {
        c.name: NEW[[c.name]].to_numpy(object if "string" in c.type else float)
        for c in session.get_inputs()
    }
    np.testing.assert_allclose(session.run(None, feed)[0], p, atol=1e-6)


def test_its_metrics_are_those_of_scikit_survival():
    risk, known = lifetimes().at_time(80), Surv.from_arrays(NEW.event > 0, NEW.time)
    p, ours = risk.predict_proba(NEW)[True].to_numpy(), risk.evaluate(NEW).overall
    assert ours.roc_auc == pytest.approx(metrics.cumulative_dynamic_auc(known, known, p, 80)[1])
    assert ours.brier == pytest.approx(metrics.brier_score(known, known, 1 - p, 80)[1][0])


def test_flagging_every_row_has_the_net_benefit_of_kaplan_meiers_risk():
    curve = sm.SurvfuncRight(NEW.time, NEW.event)
    benefit = lifetimes().at_time(80).thresholds(NEW, at=[0]).net_benefit.item()
    assert benefit == pytest.approx(1 - curve.surv_prob[curve.surv_times <= 80][-1])


@pytest.mark.parametrize("by", ["column", "vector"])
def test_its_reasons_add_up_to_the_mean_logit(by):
    risk, rows = lifetimes("weibull").at_time(80), NEW[:4]
    logits = risk.predict_draws(rows, "link").mean(axis=(0, 1))
    np.testing.assert_allclose(risk.explain(rows, by=by).sum(axis=1), logits)


def test_its_effect_is_near_the_change_in_its_mean_probability():
    risk = lifetimes().at_time(80)
    before, after = (risk.predict_proba(TABLE.assign(x1=v))[True].mean() for v in (-0.7, 0.7))
    effect = risk.effects(terms={"x1": (-0.7, 0.7)}).estimate.item()
    assert effect == pytest.approx(after - before, abs=0.06)


@pytest.mark.slow
def test_its_own_figures_are_cross_validated_and_it_reports_as_a_classifier(tmp_path):
    risk = lifetimes().at_time(80)
    summary = risk.summary()
    assert summary.evaluation.confusion.to_numpy().sum() == pytest.approx(200)
    assert abs(summary.evaluation.overall.roc_auc - risk.evaluate(NEW).overall.roc_auc) < 0.08
    assert risk.importance().index[0] == "x1"
    assert len(compare(risk, lifetimes("weibull").at_time(80), data=NEW)) == 2
    risk.to_html(tmp_path / "risk.html", rows=True)
    assert "event by 80" in (tmp_path / "risk.html").read_text("utf-8")


@pytest.mark.parametrize(
    "call",
    [
        Fit.update,
        Fit.loo,
        Fit.draws,
        Fit.sparsify,
        pickle.dumps,
        plots.trace,
        lambda f: f.save("x"),
    ],
)
def test_what_belongs_to_the_lifetime_fit_is_refused_by_its_name(call):
    with pytest.raises(RVMError, match=r"belongs to the lifetime fit, 'Surv\(time, event\) ~"):
        call(lifetimes().at_time(80))


def test_a_time_outside_the_follow_up_is_refused():
    with pytest.raises(RVMError, match="beyond the follow-up"):
        lifetimes().at_time(TABLE.time.max() + 1)
    with pytest.raises(RVMError, match="before the first event"):
        lifetimes().at_time(1e-3)
    with pytest.raises(RVMError, match="followed until 50 at most"):
        lifetimes().at_time(80).evaluate(NEW.assign(time=50, event=0))
