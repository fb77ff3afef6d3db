import numpy as np
import pytest

from stanrvm import Fit, RVMError
from stanrvm._api.fit import model_of
from stanrvm._fitting import train as training
from tests.examples import expected, quick, responses


@pytest.mark.parametrize("family", ["bernoulli", "student_t"])
def test_a_model_is_trained_again_on_some_of_its_rows_as_a_new_call_would(family, fit_of):
    model, some = model_of(fit_of(family, "evidence")), np.arange(0, 90, 2)
    again = Fit(training.train(model.spec, model.design.take(some)))
    anew = quick(family, "evidence", responses().iloc[some])
    np.testing.assert_array_equal(expected(again, responses()), expected(anew, responses()))
    assert again.relevance_vectors.equals(anew.relevance_vectors)


def test_a_control_that_the_engine_would_ignore_is_refused_before_any_work(monkeypatch):
    monkeypatch.setattr(training, "choose_model", pytest.fail)
    with pytest.raises(RVMError, match="engine='evidence' has no use for 'cores'"):
        quick("bernoulli", "evidence", control={"cores": 1})
