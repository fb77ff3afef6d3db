from dataclasses import dataclass, replace

import numpy as np

from stanrvm._model.layout import FeatureLayout
from stanrvm._model.rows import Rows

LAYOUT = FeatureLayout(
    ("x",), ("x",), np.array([0]), np.array([False]), np.array([False]), np.array([0])
)
ALIKE = Rows.of(np.ones((4, 1)), np.zeros(4), np.array([1.0, 2, 3, 4]))


@dataclass(frozen=True)
class WithTrials(Rows):
    trials: np.ndarray


def test_rows_merge_only_if_every_field_agrees():
    pattern = np.array([5, 3, 5, 3])
    assert ALIKE.merged(LAYOUT)[0].weight.tolist() == [10]
    for rows in (
        replace(ALIKE, y=pattern),
        replace(ALIKE, offset=pattern),
        replace(ALIKE, groups=np.c_[np.zeros(4, int), pattern]),
        WithTrials(**vars(ALIKE), trials=pattern),
    ):
        distinct, first = rows.merged(LAYOUT)
        assert (distinct.weight.tolist(), first.tolist()) == ([6, 4], [1, 0])


def test_take_covers_every_field():
    counting = np.arange(4)
    rows = WithTrials(
        **vars(replace(ALIKE, offset=counting, groups=counting[:, None])), trials=counting
    )
    some = rows.take(np.array([3, 1]))
    assert {len(values) for values in vars(some).values()} == {2}
    assert some.offset.tolist() == some.groups[:, 0].tolist() == some.trials.tolist() == [3, 1]
