from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

from stanrvm import load
from stanrvm._api.fit import model_of
from stanrvm._io.saved import self_check
from stanrvm._predictive.terms.term import KINDS
from tests.examples import (
    expected,
)
from tests.predictors import CALLS, awkward_rows, fitted

#: For each kind of term: a fit that has one, and a field whose values its predictions depend
#: on.
EXAMPLES = {
    "basis": ("counts", "w"),
    "residual": ("wide", "weights"),
    "hyperparameters": ("counts", "normal"),
    "diffusion": ("counts", "weights"),
    "departure": ("pruned", "weights"),
    "tempering": ("wide", "spread"),
    "straightening": ("counts", "limit"),
    "groups": ("counts", "normal"),
    "imputations": ("counts", "is_learnt"),
    "population": ("rare", "shift"),
}


def test_every_kind_of_term_has_an_example():
    assert set(EXAMPLES) == set(KINDS) - {"continuation"}  # Only older files have that.


@pytest.mark.parametrize("kind", EXAMPLES)
def test_a_saved_files_self_check_sees_a_change_in_any_term(kind):
    name, field = EXAMPLES[kind]
    model = model_of(fitted(name))
    term, recorded = model.predictor.term(KINDS[kind]), self_check.record(model)
    old = getattr(term, field)
    new = ~old if np.asarray(old).dtype == bool else 0.7 * old
    changed = model.predictor.replacing(replace(term, **{field: new}))
    assert self_check.agrees(model, recorded)
    assert not self_check.agrees(replace(model, predictor=changed), recorded)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.filterwarnings("ignore:Predicting far")
def test_every_term_is_saved_and_exported(name, tmp_path):
    fit, rows = fitted(name), awkward_rows(name)
    fit.save(tmp_path / "fit.rvm")
    np.testing.assert_array_equal(
        load(tmp_path / "fit.rvm").predict_draws(rows), fit.predict_draws(rows)
    )
    fit.to_onnx(tmp_path / "fit.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "fit.onnx")
    feed = {
        column.name: rows[[column.name]].to_numpy(object if "string" in column.type else float)
        for column in session.get_inputs()
    }
    wanted = expected(fit, rows).reshape(len(rows), -1)
    np.testing.assert_allclose(session.run(None, feed)[0], wanted, 1e-5, 1e-5)
