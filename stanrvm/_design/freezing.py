"""Learning an encoder from the training rows: kinds, levels and transforms."""

import itertools
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pandas.api.types import infer_dtype

from .._formula.contrasts import contrasted
from .._formula.expression import Expression, State
from .._formula.formula import Formula, Grouped, Term, columns_of, label_of, variables_of
from .._model.layout import FeatureLayout, GroupTerm, Role
from .._support import limits
from .._support.arrays import Array
from .._support.errors import RVMValueError, warn
from .._support.wording import counted, listed, located
from . import columns, unusable
from .columns import Table, ValueKind
from .encoder import Encoder, expanded
from .grouping import Grouping
from .reading import Reading
from .times import Calendar, are_stray

_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|index|row|key)$|^unnamed)|[a-z]I[dD]$")


@dataclass(frozen=True)
class _Columns:
    """The feature columns that one variable makes."""

    names: list[str]
    indicator: Array
    is_pooled: bool = False

    @property
    def is_first_level(self) -> Array:
        """A lone indicator, such as is.na(x), has its reference left out already."""
        is_first = self.indicator & (np.cumsum(self.indicator) == 1)
        return is_first & (self.indicator.sum() > 1)


@dataclass(frozen=True)
class _Placed:
    """A term, its role, and the variables whose first level is its reference."""

    term: Term
    role: Role = Role.KERNEL
    contrasted: Collection[Expression] = ()
    #: For a slope, whose it is.
    owner: Grouped | None = None


def without_empty_columns(formula: Formula, table: Table) -> Formula:
    """Drop, with a warning, the terms that need a column with no value at all."""
    needed = dict.fromkeys(name for variable in formula.variables for name in variable.needed)
    empty = [name for name, missing in table.missing(needed).items() if missing.all()]
    terms, linear = (
        tuple(t for t in written if not any(c in empty for v in t for c in v.needed))
        for written in (formula.terms, formula.linear)
    )
    if not empty or not terms + linear:
        return formula
    warn(f"Left out {counted(len(empty), 'column')} with no value at all: {listed(empty)}.")
    return replace(formula, terms=terms, linear=linear)


def missing_terms(
    formula: Formula, table: Table, state: State, *, keeps_missing: bool
) -> dict[str, Array]:
    """Find the missing terms that rule a training row out, as the encoder does for new rows.

    As in R, such a term learns its `state` before any row is left out.
    """
    needed = (*formula.offsets, *(() if keeps_missing else formula.variables))
    if not (makers := [variable for variable in needed if variable.may_be_missing]):
        return {}
    return Reading.of(table, *_kinds(formula, table)).missing_variables(makers, state)


def stray_dates(formula: Formula, table: Table) -> Array:
    """Find the rows with a date that is likely mistyped, and warn of them.

    One such row would set a trend's slope, and the end from which its forecast starts.
    """
    found = np.zeros(len(table.frame), bool)
    for name in (variable.label for variable in formula.variables if variable.is_column):
        column = table.present(name)
        calendar = Calendar.of(name, column, reads_text=True) if len(column) else None
        if calendar is None or calendar.kind != "date":
            continue
        is_stray = np.zeros(len(found), bool)
        is_stray[table.complete([name])] = are_stray(calendar.days(name, column))
        if is_stray.any():
            date = str(table.column(name)[is_stray].iloc[0]).removesuffix(" 00:00:00")
            warn(
                f"Left out {counted(int(is_stray.sum()), 'row')} whose {name!r} is far from "
                f"all the other dates: {date} ({located(table.frame.index, is_stray)}). If "
                "it is mistyped, correct it and fit again."
            )
        found |= is_stray
    return found


def freeze(
    formula: Formula,
    table: Table,
    state: State,
    *,
    refuse_new_levels: bool,
    keeps_missing: bool,
) -> Encoder:
    """Learn an encoder from the training rows.

    If missing values are kept, each column that has any also gets the term is.na(column).
    """
    try:
        return _frozen(formula, table, state, refuse_new_levels, keeps_missing)
    except RVMValueError:
        unusable.refuse_all(formula, table)
        raise


def _frozen(
    formula: Formula, table: Table, state: State, refuse_new_levels: bool, keeps_missing: bool
) -> Encoder:
    kinds, calendars = _kinds(formula, table)
    reading = Reading.of(table, kinds, calendars)
    placed = _placed(formula, reading)
    terms = tuple(place.term for place in placed)
    levels: dict[Expression, tuple[Any, ...]] = {}
    fills: dict[Expression, Array] = {}
    made: dict[Expression, _Columns] = {}
    as_factors = _needing_every_level(formula, placed)
    for variable in variables_of(terms):
        for name in variable.read:
            if name in variable.converted:
                unusable.refuse_converted_levels(variable, table.column(name))
            elif kinds[name] == "label" and not variable.is_factor:
                columns.refuse_numbers_as_text(name, table.present(name))
        value = reading.evaluated(variable, state)[0]
        if not len(value):
            raise RVMValueError(f"{variable.title} has a value in none of the rows.")
        if variable in as_factors and _is_logical(variable, value, table):
            levels[variable] = False, True
            made[variable] = _of_levels(variable, levels[variable])
            continue
        if variable.is_factor or value.dtype == object:
            levels[variable] = _levels(variable, value, table, terms, state)
            made[variable] = _of_levels(variable, levels[variable])
            continue
        if variable.label in formula.implied and variable.label not in calendars:
            _check_identifier(variable.label, value)
        value = expanded(variable, value, calendars)
        made[variable] = _of_numbers(variable, value, calendars)
        fills[variable] = np.zeros(len(made[variable].names))
    layout = _layout(formula, placed, made)
    if (cells := len(table.frame) * len(layout.names)) > limits.DATA_CELLS:
        raise RVMValueError(
            f"{len(table.frame):,} rows of {len(layout.names):,} feature columns make "
            f"{cells:,} cells; the limit is {limits.DATA_CELLS:,}. Use fewer features, or a "
            "sample of the rows."
        )
    kept = fills if keeps_missing else None
    groupings = tuple(
        Grouping.learn(factor, [reading.labels(variable, state) for variable in factor])
        for factor in formula.factors
    )
    frozen = terms, formula.offsets, kinds, state, levels, layout
    return Encoder(*frozen, refuse_new_levels, calendars, kept, groupings)


def _needing_every_level(formula: Formula, placed: list[_Placed]) -> set[Expression]:
    """The variables that have no reference level in some product or group term.

    There a logical is a factor, as in R, so that flag/x and (0 + flag | g) have an effect for
    each of its values.
    """
    found = set[Expression]()
    for place in (place for place in placed if len(place.term) > 1 or place.owner):
        with_reference = place.contrasted
        if place.role == Role.KERNEL:
            others = [t for t in (*formula.terms, *formula.linear) if t != place.term]
            with_reference = contrasted(place.term, others, has_intercept=True)
        found |= set(place.term) - set(with_reference)
    return found


def _is_logical(variable: Expression, values: Array, table: Table) -> bool:
    if variable.is_column:
        return infer_dtype(table.present(variable.label)) == "boolean"
    return values.dtype == bool


def _kinds(formula: Formula, table: Table) -> tuple[dict[str, ValueKind], dict[str, Calendar]]:
    """Text is read as dates only where no term works with it as text.

    A column that only names groups, or long-numbered levels, holds labels, so that no long
    identifier is rounded.
    """
    factors = variables_of(formula.factors)
    every = (*formula.variables, *formula.offsets, *(v for v in factors if not v.is_column))
    used = columns_of(every)
    computed = {name for v in every if not v.is_column for name in v.read}
    as_levels = set(used) - set(columns_of(v for v in every if not v.is_factor))
    kinds: dict[str, ValueKind] = {}
    calendars = {}
    for name in formula.input_columns:
        column = table.present(name)
        if name not in used or (name in as_levels and columns.has_long_numbers(column)):
            kinds[name] = "label"
            continue
        if calendar := Calendar.of(name, column, reads_text=name not in computed):
            calendars[name] = calendar
        kinds[name] = "number" if calendar else columns.kind_of(name, column)
    return kinds, calendars


def _placed(formula: Formula, reading: Reading) -> list[_Placed]:
    """A column's flag for its missing values goes where the column first does."""
    flagged = {t[0].flagged for t in (*formula.terms, *formula.linear) if len(t) == 1}

    def flags(terms: tuple[Term, ...]) -> list[Term]:
        needed = dict.fromkeys(
            name for variable in variables_of(terms) for name in variable.needed
        )
        names = [name for name in needed if name in reading.missing and name not in flagged]
        flagged.update(names)
        return [(Expression.missing_indicator(name, columns.spelt(name)),) for name in names]

    placed = [_Placed(term) for term in (*formula.terms, *flags(formula.terms))]
    for k, term in enumerate(linear := (*formula.linear, *flags(formula.linear))):
        # The kernel has the main effects of its own terms.
        with_reference = contrasted(term, (*linear[:k], *formula.terms), has_intercept=True)
        placed.append(_Placed(term, Role.LINEAR, with_reference))
    for group in formula.groups:
        for k, term in enumerate(group.slopes):
            with_reference = contrasted(
                term, group.slopes[:k], has_intercept=group.has_intercept
            )
            placed.append(_Placed(term, Role.SLOPE, with_reference, group))
    for k, term in enumerate(formula.noise):
        with_reference = contrasted(term, formula.noise[:k], has_intercept=True)
        placed.append(_Placed(term, Role.NOISE, with_reference))
    return placed


def _of_levels(variable: Expression, levels: tuple[Any, ...]) -> _Columns:
    if len(levels) > limits.LEVELS:
        return _Columns([variable.label], np.zeros(1, bool), is_pooled=True)
    texts = map(columns.level_text, levels)
    label = variable.columns[0] if variable.declared_levels else variable.label
    return _Columns([f"{label}[{text}]" for text in texts], np.ones(len(levels), bool))


def _of_numbers(
    variable: Expression, value: Array, calendars: Mapping[str, Calendar]
) -> _Columns:
    label = variable.label
    if variable.is_column and (calendar := calendars.get(label)):
        return _Columns([f"{label}[{part}]" for part in calendar.parts], calendar.indicator)
    if value.ndim == 2:
        size = value.shape[1]
        return _Columns([f"{label}[{i + 1}]" for i in range(size)], np.zeros(size, bool))
    return _Columns([label], np.array([variable.flagged is not None]))


def _levels(
    variable: Expression, values: Array, table: Table, terms: tuple[Term, ...], state: State
) -> tuple[Any, ...]:
    if values.ndim > 1:
        raise RVMValueError(f"{variable.title} needs one value for each row.")
    dtype = table.column(variable.columns[0]).dtype
    levels = columns.ordered_levels(
        values, variable.levels_in_order(state) or getattr(dtype, "categories", [])
    )
    found = f"{variable.title} has {len(levels):,} levels in {len(values):,} rows"
    is_pooled = len(levels) > limits.LEVELS
    if is_pooled or not variable.is_factor:
        unusable.refuse_identifier(variable, values)
    if is_pooled and any(variable in term and len(term) > 1 for term in terms):
        raise RVMValueError(
            f"{found}; in a product of terms the limit is {limits.LEVELS}. Write it as a term "
            "of its own: the kernel finds interactions by itself."
        )
    columns.warn_of_twins(variable.title, levels)
    return levels


def _check_identifier(name: str, values: Array) -> None:
    if len(values) <= unusable.FEWEST_IDENTIFIERS or (values != np.round(values)).any():
        return
    steps = np.diff(np.sort(values))
    remedy = f"Leave it out with '- {columns.spelt(name)}', or name it to keep it."
    if steps.min() > 0 and _IDENTIFIER_NAME.search(name):
        raise RVMValueError(
            f"Column {name!r} looks like an identifier, yet '.' would make it a feature. "
            f"{remedy}"
        )
    if steps.min() == steps.max() == 1:
        warn(f"Column {name!r} numbers the rows, and '.' makes it a feature. {remedy}")


def _layout(
    formula: Formula, placed: list[_Placed], made: Mapping[Expression, _Columns]
) -> FeatureLayout:
    terms = [place.term for place in placed]
    widths = [math.prod(len(made[v].names) for v in term) for term in terms]
    if sum(widths) > limits.FEATURE_COLUMNS:
        widest = terms[widths.index(max(widths))]
        raise RVMValueError(
            f"The formula makes {counted(sum(widths), 'feature column')}; the limit is "
            f"{limits.FEATURE_COLUMNS:,}. The widest term is {label_of(widest)!r}, with "
            f"{max(widths):,}. Use fewer terms, or group rare levels."
        )

    def products(part: str) -> list[tuple[Any, ...]]:
        by_term = ([getattr(made[v], part) for v in term] for term in terms)
        return [product for parts in by_term for product in itertools.product(*parts)]

    names = tuple(map(":".join, products("names")))
    term = np.repeat(np.arange(len(widths)), widths).astype(np.intp)
    role = np.array([role for place in placed for role in _roles(place, made)], np.intp)
    if (linear := int((role == Role.LINEAR).sum())) > limits.LINEAR_COLUMNS:
        raise RVMValueError(
            f"linear() makes {linear:,} columns; the limit is {limits.LINEAR_COLUMNS}. Leave "
            "some terms to the kernel, or write a category of many levels as (1 | g)."
        )
    groups = []
    for group in formula.groups:
        factor, name = formula.factors.index(group.factor), label_of(group.factor)
        groups += [GroupTerm(name, factor, None)] * group.has_intercept
        slopes = (int(j) for j in np.flatnonzero(role == Role.SLOPE))
        its_slopes = (j for j in slopes if placed[term[j]].owner is group)
        for k, j in enumerate(its_slopes, group.has_intercept):
            is_joined = group.is_correlated and k > 0
            groups.append(GroupTerm(f"{names[j]} | {name}", factor, j, is_joined))
    return FeatureLayout(
        names=names,
        terms=tuple(map(label_of, terms)),
        term=term,
        indicator=np.array(list(map(all, products("indicator"))), bool),
        pooled=np.repeat([made[term[0]].is_pooled for term in terms], widths).astype(bool),
        role=role,
        groups=tuple(groups),
    )


def _roles(placed: _Placed, made: Mapping[Expression, _Columns]) -> list[Role]:
    if placed.role != Role.KERNEL and made[variable := placed.term[0]].is_pooled:
        raise RVMValueError(
            f"{variable.title} has over {limits.LEVELS} levels, too many for a coefficient "
            f"each. Write it as a group term, (1 | {columns.spelt(variable.label)})."
        )
    firsts = (made[v].is_first_level & (v in placed.contrasted) for v in placed.term)
    return [Role.REFERENCE if any(f) else placed.role for f in itertools.product(*firsts)]
