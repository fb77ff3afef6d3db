"""A new block needs its own class and a line in `fixed_blocks`, and no more, to be fitted."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from stanrvm import RBF, rvm
from stanrvm._model.blocks import Block, NormalPrior
from stanrvm._model.training_set import TrainingSet


@dataclass(frozen=True)
class Slope(Block):
    """The second feature as it is."""

    sd: float = 10.0
    name = "slope"

    @property
    def labels(self):
        return ["dose"]

    @property
    def prior(self):
        return NormalPrior(np.zeros(1), np.array([self.sd]))

    def columns(self, inputs):
        return inputs.x[:, 1:2]

    def rescaled(self, origin, unit):
        return replace(self, sd=self.sd * unit)


@pytest.fixture(autouse=True)
def with_a_slope(monkeypatch):
    usual = TrainingSet.fixed_blocks
    monkeypatch.setattr(TrainingSet, "fixed_blocks", lambda data: (*usual(data), Slope()))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["evidence", "gibbs", "nuts"])
@pytest.mark.filterwarnings("ignore:The run is unhealthy")
@pytest.mark.usefixtures("few_folds")
def test_a_further_block_is_fitted_named_and_kept_by_a_projection(engine):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=400), "dose": rng.normal(size=400)})
    data["y"] = rng.random(400) < expit(2 * np.sin(2 * data.x) + 1.5 * data.dose)
    options = {"kernel": RBF([0.7, 1e6]), "engine": engine, "draws": 300, "warmup": 100}
    fit = rvm("y ~ x + dose", data, chains=2, seed=1, **options)
    known_curve = sm.add_constant(np.c_[np.sin(2 * data.x), data.dose])
    exact = sm.Logit(data.y.to_numpy(), known_curve).fit(disp=0)
    for each in (fit, fit.sparsify(4)):
        slope = each.draws()["w[dose]"]
        assert slope.mean() == pytest.approx(exact.params[2], abs=exact.bse[2] / 2)
        assert slope.std() == pytest.approx(exact.bse[2], rel=0.25)
        assert "w[dose] ~" in " ".join(str(each.summary()).split())
        assert {*each.centres.parameter} == {f"w[{s + 1}]" for s in range(len(each.centres))}


@pytest.mark.slow
@pytest.mark.usefixtures("few_folds")
def test_the_default_kernel_and_a_scaled_response_allow_for_it():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=200), "dose": rng.normal(size=200)})
    data["y"] = 1000 + 50 * np.sin(2 * data.x) + 30 * data.dose + rng.normal(0, 5, 200)
    fit = rvm("y ~ x + dose", data, engine="evidence", seed=1)
    said = " ".join(str(fit.summary()).split())
    assert f"w[dose] ~ Normal(mean 0, sd {10 * data.y.std(ddof=0):.3g})" in said
    assert fit.evaluate(data).overall.rmse < 5.5
