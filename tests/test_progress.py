import numpy as np
import pytest

from stanrvm import RVMError, rvm
from stanrvm._cmdstan import build
from stanrvm._support import progress
from tests.examples import normal_features, quick


@pytest.mark.parametrize("engine", ["evidence", "nuts"])
def test_a_timeout_stops_the_choice_of_the_basis(engine, monkeypatch):
    monkeypatch.setattr(build, "executable", lambda *_: pytest.fail("reached Stan"))
    data = normal_features(np.random.default_rng(0), 2_000, 5).assign(y=np.arange(2_000) % 50)
    with pytest.raises(RVMError, match="timeout") as caught:
        rvm("factor(y) ~ .", data, engine=engine, control={"timeout": 0.3})
    assert "choose_model" in [entry.name for entry in caught.traceback]


@pytest.mark.slow
@pytest.mark.parametrize("shown", [True, False])
def test_each_long_stage_has_a_bar_unless_told_not_to(shown, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    fit = quick("gaussian", "evidence", progress=shown)
    fit.importance()
    fit.sparsify(2)
    said = capsys.readouterr().err
    stages = ["Choosing the basis", "Maximising", "Validating", "Shuffling", "Choosing vectors"]
    assert [title in said for title in stages] == [shown] * 5
    assert shown or not said
