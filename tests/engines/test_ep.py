import numpy as np
import pytest

from stanrvm import Generic, RVMError, RVMWarning, plots, rvm
from stanrvm._approximation.expectation_propagation import Effort
from stanrvm._cmdstan import build
from stanrvm._engines import ep
from stanrvm._engines.nuts import engine as nuts
from tests.examples import (
    claims,
    skewed,
    visited,
)


def test_it_predicts_as_nuts_does_with_no_cmdstan(fit, monkeypatch):
    monkeypatch.setattr(build, "executable", pytest.fail)
    quick = fit.update(engine="ep")
    assert "Run:     Expectation propagation" in str(quick)
    assert quick.diagnostics.ok
    ours, theirs = (each.predict_interval(claims(50, seed=1)) for each in (quick, fit))
    assert np.abs(ours - theirs).mean().max() < 0.03


def test_auto_gives_way_to_it_past_the_limit_and_says_so(monkeypatch):
    monkeypatch.setattr(nuts, "_MOST_CELLS", 100)
    for formula, table in (("rate ~ x0", skewed()), ("y ~ x1", claims(1_000))):
        assert "since NUTS would take many times as long" in str(rvm(formula, table, seed=1))
    for options in ({"engine": "nuts"}, {"prior": Generic(3, 1)}):
        assert "no divergences" in str(rvm("y ~ x1", claims(), seed=1, **options))


@pytest.mark.parametrize("options", [{"basis": "raw"}, {"prior": Generic.published()}])
def test_it_refuses_a_model_whose_precisions_differ_much(options):
    with pytest.raises(RVMError, match="Use engine='nuts'"):
        rvm("y ~ x1", claims(), engine="ep", **options)


def test_a_fit_that_has_not_settled_says_so(monkeypatch):
    terms = "x1 + (1 | clinic)"
    assert visited("poisson", terms, engine="ep").diagnostics.ok
    monkeypatch.setattr(ep, "THOROUGH", Effort(1))
    with pytest.warns(RVMWarning, match=r"had not settled.*Use engine='nuts', which"):
        fit = visited("poisson", terms, engine="ep")
    assert not fit.diagnostics.ok
    assert "UNHEALTHY" in str(fit)
    with pytest.raises(RVMError, match="Expectation propagation makes independent draws"):
        plots.ranks(fit)
