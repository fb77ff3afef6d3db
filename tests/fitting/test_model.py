from dataclasses import replace

from stanrvm._api.fit import model_of
from stanrvm._fitting.model import once_per_model
from tests.predictors import fitted


def test_a_result_is_worked_out_once_for_a_model_and_its_arguments_and_not_for_a_copy():
    model, calls = replace(model_of(fitted("rare"))), []
    work = once_per_model(lambda model, name: calls.append(name) or len(calls))
    assert [work(model, "a"), work(model, "b"), work(model, "a")] == [1, 2, 1]
    assert work(replace(model), "a") == 3
