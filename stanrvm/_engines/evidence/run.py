"""One update, run to its end."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from ..._model.problem import Problem
from ..._support.arrays import Array
from ..._support.progress import checkpoint
from ..settings import Settings
from .laplace import Laplace, State

#: Enough for EM, which is the slowest of the updates.
_ITERATIONS = 5_000
#: A change in the log evidence, or in a log precision, that no prediction shows.
_TOLERANCE = 1e-3
#: A run has not settled while a Newton step could still gain half this in log posterior.
_NEAR_MODE = 0.01

Update = Callable[[Laplace, float], Iterator[bool]]


@dataclass(frozen=True)
class Run:
    model: Laplace
    states: list[State]
    settled: bool
    #: For each weight of this run's model, its position among the whole model's.
    positions: Array

    @classmethod
    def of(
        cls, problem: Problem, update: Update, settings: Settings, positions: Array
    ) -> "Run":
        model, states, settled = Laplace(problem), [], False
        steps = update(model, settings.control.get("tolerance", _TOLERANCE))
        for settled in islice(steps, settings.control.get("iterations", _ITERATIONS)):
            checkpoint()
            states.append(model.state())
            if settled:
                break
        model.find_mode(1e-12)
        return cls(model, states, settled and model.shortfall < _NEAR_MODE, positions)
