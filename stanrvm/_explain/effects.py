"""Predictions along the user's own columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._design.columns import Table, ordered_levels
from .._evaluation.parameters import kernel_table
from .._prediction.predictor import Predictor
from .._prediction.regressor import interval_ends
from .._support.arguments import one_of
from .._support.arrays import Array, central_interval
from .._support.errors import RVMValueError
from .._training.model import FittedModel

_DRAWS, _AVERAGED_ROWS = 500, 100
#: Of a category with more levels, the commonest are shown.
_MOST_LEVELS = 100


@dataclass(frozen=True)
class Band:
    """A posterior mean and its central interval, as arrays of one shape."""

    mean: Array
    lower: Array
    upper: Array

    @classmethod
    def of(cls, draws: Array, prob: float) -> "Band":
        """The draws are along the second axis."""
        return cls(draws.mean(axis=1), *central_interval(draws, prob, 1))


def column(model: FittedModel, name: str) -> pd.Series:
    """Less its gaps."""
    return model.design.training.table.present(name)


def numbers(model: FittedModel, name: str) -> Array:
    """A numeric column on every training row; NaN in a gap."""
    return model.design.training.table.column(name).to_numpy(float, na_value=np.nan)


def is_continuous(model: FittedModel, name: str) -> bool:
    encoder = model.design.encoder
    is_number = encoder.kinds[name] == "number" and name not in encoder.calendars
    return is_number and not _has_levels(model, name) and column(model, name).nunique() > 2


def is_time(model: FittedModel, name: str) -> bool:
    return name in model.design.encoder.calendars and not _has_levels(model, name)


def _has_levels(model: FittedModel, name: str) -> bool:
    return any(variable.columns == [name] for variable in model.design.encoder.levels)


def leading(model: FittedModel) -> list[str]:
    """The feature columns, with those that the kernel found strongest first."""
    encoder = model.design.encoder
    by_term = dict(zip(encoder.layout.terms, encoder.terms, strict=True))
    names = [c for term in kernel_table(model).index for v in by_term[term] for c in v.columns]
    return list(dict.fromkeys([*names, *encoder.feature_columns]))


def continuous(model: FittedModel, asked: list[Any]) -> list[str]:
    """The names asked for, with each None replaced by a leading numeric feature."""
    usable = [name for name in leading(model) if is_continuous(model, name)]
    spare = [name for name in usable if name not in map(str, asked)]
    if len(usable) < len(asked) or len({*asked, None}) + asked.count(None) <= len(asked):
        raise RVMValueError(
            f"This plot needs {len(asked)} distinct numeric features. Use effect() for one."
        )
    spare = sorted(spare[: asked.count(None)], key=list(model.design.encoder.kinds).index)
    return [spare.pop(0) if n is None else one_of("A feature", str(n), usable) for n in asked]


def _grid(model: FittedModel, name: str, size: int) -> Array:
    values = column(model, name).to_numpy(float)
    return np.linspace(values.min(), values.max(), size)


def _link(predictor: Predictor, base: pd.DataFrame, values: dict[str, Any]) -> Array:
    """Linear predictors of `base`, with these columns replaced."""
    table = Table.of(base)
    columns = {name: table.column(name).array for name in predictor.encoder.kinds}
    return predictor.link(predictor.encoder.encode(Table.of(pd.DataFrame(columns | values))))


def _typical_rows(model: FittedModel, size: int) -> pd.DataFrame:
    """Copies of a row with each column at its median or commonest level, in a new group."""
    typical = {}
    for name in model.design.encoder.kinds:
        values = column(model, name)
        if name in model.design.encoder.group_columns:
            typical[name] = [None] * size
        elif is_continuous(model, name):
            typical[name] = [values.sort_values().iloc[len(values) // 2]] * size
        else:
            typical[name] = [values.value_counts().index[0]] * size
    return pd.DataFrame(typical)


def surface(model: FittedModel, x: str, y: str, prob: float) -> tuple[Array, Array, Band]:
    """Grids for two columns, and the probabilities as (y, x) with the others typical."""
    predictor, across, up = (
        model.predictor.thinned(_DRAWS),
        _grid(model, x, 70),
        _grid(model, y, 70),
    )
    base = _typical_rows(model, len(across))
    links = (_link(predictor, base, {x: across, y: [value] * len(base)}) for value in up)
    bands = [vars(Band.of(predictor.mean(eta), prob)).values() for eta in links]
    return across, up, Band(*map(np.array, zip(*bands, strict=True)))


def class_boundaries(band: Band) -> list[Array]:
    """For many classes: each one's mean probability less the largest of the others'."""
    classes = range(band.mean.shape[-1])
    return [band.mean[..., k] - np.delete(band.mean, k, -1).max(axis=-1) for k in classes]


def regression_curve(model: FittedModel, name: str, prob: float) -> tuple[Array, Band, Array]:
    """Along a column, with the others typical: a grid, the mean, an observation's interval."""
    predictor, grid = model.predictor.thinned(_DRAWS), _grid(model, name, 300)
    eta = _link(predictor, _typical_rows(model, len(grid)), {name: grid})
    return (
        grid,
        Band.of(predictor.mean(eta), prob),
        interval_ends(predictor, eta, prob, "observation"),
    )


def partial_dependence(model: FittedModel, name: str, prob: float) -> tuple[list[Any], Band]:
    """Values of a column, and as (value, output) the mean prediction over training rows."""
    design, predictor = model.design, model.predictor.thinned(_DRAWS)
    chances = design.population.weight / design.population.weight.sum()
    base = design.frame.iloc[
        np.random.default_rng(0).choice(len(chances), _AVERAGED_ROWS, p=chances)
    ]
    if is_continuous(model, name):
        values = list(_grid(model, name, 50))
    elif is_time(model, name):
        calendar = design.encoder.calendars[name]
        values = calendar.spaced(calendar.days(name, column(model, name)), 200)
    else:
        own = column(model, name)
        own = own[own.isin(own.value_counts().index[:_MOST_LEVELS])]
        values = list(
            ordered_levels(own.to_numpy(object), getattr(own.dtype, "categories", ()))
        )
    links = (_link(predictor, base, {name: [value] * len(base)}) for value in values)
    return values, Band.of(
        np.atleast_3d([predictor.mean(eta).mean(axis=0) for eta in links]), prob
    )


def plottable(times: list[Any]) -> tuple[list[Any], str]:
    """Dates as they are, and other times as numbers, with their unit for a label."""
    if isinstance(times[0], pd.Timestamp):
        return times, ""
    if isinstance(times[0], pd.Timedelta):
        return [each / pd.Timedelta(days=1) for each in times], ", in days"
    return [each.hour + each.minute / 60 for each in times], ", in hours"
