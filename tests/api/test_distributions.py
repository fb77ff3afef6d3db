"""All that is done with a fit, for the families that are fitted as others or with varying
noise."""

import functools

import numpy as np
import pytest
from scipy import stats

from stanrvm import RVMError, load, plots
from tests.examples import (
    DISTRIBUTIONS,
    claims,
    distribution,
    shrunk_effects,
    skewed,
    visited,
    with_studies,
)
from tests.io.test_onnx import agree

pytestmark = pytest.mark.filterwarnings("ignore:Predicting far")
NEW = skewed(60, seed=5)
fitted = functools.cache(distribution)


@pytest.fixture(params=DISTRIBUTIONS)
def fit(request):
    return fitted(request.param)


def test_quantiles_the_cdf_and_the_mean_agree_with_simulated_observations(fit):
    rows, probs = NEW[:8], [0.05, 0.5, 0.95]
    quantiles, band = fit.predict_quantiles(rows, probs), fit.predict_interval(rows)
    np.testing.assert_allclose(quantiles[[0.05, 0.95]], band[["lower", "upper"]])
    np.testing.assert_array_equal(band["mean"], fit.predict(rows))
    draws = fit.predict_draws(rows.loc[rows.index.repeat(30)], "observation")
    draws = draws.reshape(-1, 8, 30).transpose(1, 0, 2).reshape(8, -1)
    values = np.quantile(draws, probs)
    simulated = (draws[..., None] <= values).mean(axis=1)
    np.testing.assert_allclose(fit.predict_cdf(rows, values), simulated, atol=0.02)
    assert (
        (draws[..., None] <= quantiles.to_numpy()[:, None]).mean(1) > np.array(probs) - 0.05
    ).all()
    assert (
        (draws[..., None] < quantiles.to_numpy()[:, None]).mean(1) < np.array(probs) + 0.05
    ).all()
    np.testing.assert_allclose(draws.mean(axis=1), fit.predict(rows), rtol=0.12, atol=0.02)


def test_effects_and_reasons_are_in_the_responses_units(fit):
    if "Surv" in fit.formula:
        pytest.skip("a lifetime's reasons are on log time")
    for by in ("column", "vector"):
        np.testing.assert_allclose(fit.explain(NEW, by=by).sum(axis=1), fit.predict(NEW))
    low, high = (fit.predict(NEW.assign(x0=value)).mean() for value in (-0.5, 0.5))
    effect = shrunk_effects(fit, NEW, terms={"x0": (-0.5, 0.5)}).estimate.iloc[0]
    assert effect == pytest.approx(high - low, rel=1e-3)


def test_full_and_sparse_fits_are_saved_whole_and_exported(fit, tmp_path):
    sparse, incomplete = fit.sparsify(), NEW.assign(x0=(2 * NEW.x0).mask(NEW.index % 5 == 0))
    loss = [
        each.evaluate(skewed(500, seed=6)).overall.log_predictive_density
        for each in (fit, sparse)
    ]
    assert loss[1] > loss[0] - 0.1
    for each in (fit, sparse):
        agree(each, incomplete, tmp_path, 1e-4)
        each.save(tmp_path / "fit.rvm", training_rows=each is fit)
        copy = load(tmp_path / "fit.rvm")
        assert copy.predict_interval(incomplete).equals(each.predict_interval(incomplete))
        assert str(copy).startswith(str(each))


@pytest.mark.slow
@pytest.mark.usefixtures("few_folds")
@pytest.mark.parametrize("name", with_studies(["rate", "price"], ["rate"]))
def test_a_sampled_fit_has_a_summary_an_overview_and_leave_one_out(name):
    fit = distribution(name, engine="nuts", draws=200)
    assert "CRPS" in str(fit.summary())
    assert {"Residuals, cross-validated", "PIT, cross-validated"} <= {
        ax.get_title() for ax in fit.plot().axes
    }
    validated = fit.evaluate().overall.log_predictive_density
    assert fit.loo().elpd / 250 == pytest.approx(validated, abs=0.1)
    assert fit.importance().index[0] == "x0"


def test_a_calibrated_count_has_a_level_pit_and_normal_residuals():
    fit, new = fitted("calls"), skewed(2_000, seed=7)
    heights = plots.pit(fit, new).patches[0].get_data().values
    assert heights.mean() == pytest.approx(1)
    assert np.abs(heights - 1).max() < 0.3
    residuals = plots.residuals(fit, new).collections[0].get_offsets()[:, 1]
    assert stats.kstest(residuals, "norm").statistic < 0.07


def test_quantiles_are_refused_where_there_are_none():
    with pytest.raises(RVMError, match=r"Use predict_proba\(\)"):
        visited("bernoulli", "x1").predict_quantiles(claims(5), 0.5)
    with pytest.raises(RVMError, match="between 0 and 1"):
        fitted("price").predict_quantiles(NEW, [0.5, 95])
