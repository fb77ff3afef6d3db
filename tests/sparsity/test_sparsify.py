import numpy as np
import pytest
from scipy.special import rel_entr

from stanrvm import RVMError, load
from tests.examples import (
    claims,
    with_studies,
)
from tests.predictors import CALLS, awkward_rows, fitted


@pytest.mark.slow
def test_a_sparse_fit_predicts_almost_as_the_full_one(fit):
    sparse, new = fit.sparsify(), claims(500, seed=1)
    assert len(sparse.relevance_vectors) <= len(fit.centres) / 3
    full = fit.predict_proba(new).to_numpy()
    lost = rel_entr(full, sparse.predict_proba(new).to_numpy()).sum()
    assert lost < 0.1 * rel_entr(full, full.mean(axis=0)).sum()  # 5% on the training rows.
    widths = [
        (band.upper - band.lower).mean()
        for band in (fit.predict_interval(new), sparse.predict_interval(new))
    ]
    assert 0.5 * widths[0] < widths[1] < 1.05 * widths[0]
    assert sparse.evaluate().overall.log_loss == pytest.approx(
        fit.evaluate().overall.log_loss, abs=0.03
    )
    assert "projected from" in str(sparse.summary())


def test_sparsifying_again_starts_from_the_full_model(fit):
    assert fit.sparsify(1).sparsify(4).draws().equals(fit.sparsify(4).draws())


@pytest.mark.parametrize(
    ("size", "message"), [(0, "from 1 to"), (500, "more than this fit can use")]
)
def test_an_impossible_size_is_refused(fit, size, message):
    with pytest.raises(RVMError, match=message):
        fit.sparsify(size)


@pytest.mark.parametrize("name", with_studies(CALLS, ["detailed"]))
@pytest.mark.filterwarnings("ignore:Predicting far")
def test_sparsifying_twice_equals_sparsifying_once_even_through_a_file(name, tmp_path):
    fit, rows = fitted(name), awkward_rows(name)
    once = fit.sparsify(2).predict_draws(rows)
    fit.sparsify(3).save(tmp_path / "fit.rvm")
    for sparse in (fit.sparsify(3), load(tmp_path / "fit.rvm")):
        np.testing.assert_allclose(sparse.sparsify(2).predict_draws(rows), once, rtol=1e-9)
