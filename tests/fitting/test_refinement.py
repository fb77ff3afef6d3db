import numpy as np
import pytest

from stanrvm import rvm
from tests.examples import (
    detail,
    detailed,
    normal_features,
)
from tests.predictors import fitted

EP = {"engine": "ep", "seed": 1, "draws": 50}


def has_local_kernel(fit):
    return "local kernel" in " ".join(str(fit).split())


def test_a_local_kernel_finds_detail_that_the_smooth_one_leaves():
    fit, new = fitted("detailed"), detailed(1_000, seed=1)
    smooth = fit.update(basis=300)
    errors = [np.std(each.predict(new) - detail(new)) for each in (fit, smooth)]
    assert (has_local_kernel(fit), has_local_kernel(smooth)) == (True, False)
    assert errors[0] < 0.85 * errors[1]
    band = fit.predict_interval(new)
    assert 0.86 < new.y.between(band.lower, band.upper).mean() < 0.95


@pytest.mark.study
def test_effects_reasons_and_vectors_work_with_a_local_kernel():
    fit, new = fitted("detailed"), detailed(300, seed=1)
    np.testing.assert_allclose(fit.explain(new[:3]).sum(axis=1), fit.predict(new[:3]))
    effect = fit.effects(new, terms={"x1": (0.1, 0.9)}).iloc[0]
    truth = (detail(new.assign(x1=0.9)) - detail(new.assign(x1=0.1))).mean()
    assert effect.estimate == pytest.approx(truth, abs=0.2)
    assert np.corrcoef(fit.sparsify().predict(new), fit.predict(new))[0, 1] > 0.97


@pytest.mark.slow
@pytest.mark.parametrize("response", ["number", "rare class"])
def test_a_smooth_or_noisy_long_table_gets_none(response):
    rng = np.random.default_rng(0)
    table = normal_features(rng, 3_000, 3)
    y = table.x0 + rng.logistic(size=3_000)
    assert not has_local_kernel(
        rvm("y ~ .", table.assign(y=y > 3 if "class" in response else y), **EP)
    )


@pytest.mark.study
def test_many_classes_get_one_too():
    table, new = detailed(4_000), detailed(1_000, seed=1)
    for rows in (table, new):
        rows["y"] = np.array(["a", "b", "c"])[np.digitize(rows.y, [0.6, 1.4])]
    fit = rvm("y ~ .", table, **EP)
    losses = [each.evaluate(new).overall.log_loss for each in (fit, fit.update(basis=150))]
    assert has_local_kernel(fit)
    assert losses[0] < 0.95 * losses[1]
