"""The whole design: which rows are used, and their features, response and weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from .._families.candidates import WIDEST_OFFSET
from .._families.family import Family
from .._formula.expression import Expression, State
from .._formula.formula import Formula, needed_columns, parse, with_noise_terms
from .._model.layout import Role
from .._model.repeats import Units, weights_of_copies
from .._model.rows import Inputs, Rows
from .._support import limits
from .._support.arrays import Array, are_whole
from .._support.errors import RVMValueError, warn
from .._support.wording import counted, located, quoted
from . import filling, freezing, noise, paired, response, sampling
from .columns import Table
from .encoder import Encoder
from .reading import Reading
from .response import Classes, Numbers, Response, ResponseOptions
from .sampling import Prevalence, Sampling
from .weights import case_weights

#: A pooled category has an effect for each class, up to this many: the commonest.
_MOST_POOLED = 10
#: A response with more distinct values than this is not counted by class.
_MOST_COUNTED = 10
#: Too little to move any sum, and yet no division by 0.
_SLIP_WEIGHT = 1e-12


@dataclass(frozen=True)
class Labelled:
    """Complete rows with their response: in the user's own units, and in numbers."""

    table: Table
    rows: Rows
    #: Their positions in the data that they were taken from, if that is at hand.
    positions: Array | None = None


@dataclass(frozen=True)
class Withheld:
    """Stands for the training rows of a fit that was saved without them."""

    def refuse(self) -> NoReturn:
        raise RVMValueError(
            "This needs the training rows, and the fit was saved without them "
            "(training_rows=False). Pass data if the method takes any, or use the full fit."
        )

    def __getattr__(self, name: str) -> NoReturn:
        if name in Labelled.__annotations__:
            self.refuse()
        raise AttributeError(name)


@dataclass(frozen=True)
class Design:
    """The training data in numbers, and the means to encode more like it."""

    formula: str
    encoder: Encoder
    response: Response
    training: Labelled | Withheld
    dropped: int
    #: None if the rows are taken as a simple random sample.
    sampling: Sampling | None = None
    #: The responses, less their offsets, that training set aside as slips.
    slips: tuple[float, ...] = ()

    @property
    def has_rows(self) -> bool:
        return isinstance(self.training, Labelled)

    def require_rows(self) -> None:
        if isinstance(self.training, Withheld):
            self.training.refuse()

    @property
    def rows(self) -> Rows:
        return self.training.rows

    @property
    def family(self) -> Family:
        return self.response.family

    @property
    def frame(self) -> pd.DataFrame:
        return self.training.table.frame

    @property
    def strata(self) -> Array:
        return self.family.strata(self.rows.y)

    @property
    def population(self) -> Rows:
        """The training rows, weighted as the population has them."""
        if self.sampling is None:
            return self.rows
        return replace(
            self.rows, weight=self.rows.weight * self.sampling.expansion[self.strata]
        )

    @cached_property
    def weights_of_copies(self) -> Array | None:
        """The rows' weights, if they repeat measurements whose noise a kernel could erase."""
        response, layout = self.response, self.encoder.layout
        is_measured = isinstance(response, Numbers) and (
            response.is_chosen or not response.family.is_discrete
        )
        if (
            not is_measured
            or self.family.known
            or self.sampling
            or Role.KERNEL not in layout.role
        ):
            return None
        return weights_of_copies(self.rows, layout)

    @property
    def rows_with_copies_discounted(self) -> Rows:
        """The training rows, with copies of a measurement as relative weights alone."""
        weight = self.weights_of_copies
        return self.rows if weight is None else replace(self.rows, weight=weight)

    @property
    def is_slip(self) -> Array:
        rows = self.rows
        if not self.slips:
            return np.zeros(len(rows), bool)
        return np.isin(rows.y - rows.offset, self.slips)

    @property
    def fitted_rows(self) -> Rows:
        """The training rows, weighted as the likelihood has them.

        A slip keeps its place, with next to no weight and a value that the family can take.
        """
        rows, subjects = self.rows_with_copies_discounted, self.encoder.subjects
        if subjects and subjects.correlation:
            rows = replace(rows, weight=rows.weight * subjects.weights(rows))
        if not (is_slip := self.is_slip).any():
            return rows
        y = np.where(is_slip, rows.y[~is_slip].min(), rows.y)
        return replace(rows, y=y, weight=np.where(is_slip, _SLIP_WEIGHT, rows.weight))

    @cached_property
    def outer_factor(self) -> int | None:
        """The grouping whose groups validation keeps whole: of those that are nested in no
        other, the one with most groups."""
        if len(self.encoder.groupings) < 2:
            return 0 if self.encoder.group_names else None
        codes = self.rows.groups.T if self.has_rows else np.empty((0, 0))
        sizes = [len(np.unique(factor)) for factor in codes]

        def is_nested(k: int) -> bool:
            coarser = (other for other, n in zip(codes, sizes, strict=True) if n < sizes[k])
            return any(np.unique([codes[k], c], axis=1).shape[1] == sizes[k] for c in coarser)

        outer = [k for k in range(len(sizes)) if not is_nested(k)]
        return max(outer, key=sizes.__getitem__, default=self._finest_factor)

    @property
    def _finest_factor(self) -> int:
        return int(np.argmax([len(grouping.levels) for grouping in self.encoder.groupings]))

    @cached_property
    def units(self) -> Units:
        weight = self.rows.weight
        are_counts = are_whole(weight) and not (self.sampling and self.sampling.is_weighted)
        count = weight if are_counts else np.ones(len(weight))
        return Units.of(self.rows, self.strata, self.encoder.layout, count)

    @cached_property
    def observation_weight(self) -> Array:
        """For each stratum, the population weight that tells as much as one observation."""
        return self.units.observation_weight(self.population.weight, self.strata)

    def labelled(self, data: Any, weights: Any = None) -> tuple[Labelled, Array]:
        """New rows with their response, and their own `observation_weight`.

        Incomplete ones are left out with a warning. The rest are weighted as the population
        has them: by the column of sampling weights if they have it, and to any prevalence.
        """
        table, design = self.encoder.with_subject_column(Table.of(data)), self.sampling
        is_survey = weights is None and design is not None and design.column in table.positions
        title = "sampling_weights" if is_survey else "weights"
        weights = design.column if design and is_survey else weights
        encoder, outcome = self.encoder, self.response.expression
        names = [*outcome.columns, *encoder.used(table)]
        more = encoder.missing_terms(table) | _missing_response(
            outcome, table, self.response.state
        )
        at, weight = _usable(table, names, encoder.needed, more, outcome, weights, title, None)
        is_survey = is_survey or not are_whole(weight)
        table = table.take(at, names)
        rows = _labelled(table, self.encoder.encode(table), self.response, weight).rows
        strata, unit = self.family.strata(rows.y), np.ones(max(len(self.response.classes), 1))
        if is_survey:
            weight = weight / weight.mean() if title == "sampling_weights" else weight
            unit[: strata.max() + 1] = sampling.observation_weight(weight, strata)
        if design and design.prevalence is not None:
            factor = sampling.expansion(weight, strata, design.prevalence, weight.sum())
            weight, unit = weight * factor[strata], unit * factor
        return Labelled(table, replace(rows, weight=weight), at), unit

    def as_modelled(self) -> "Design":
        """The design without any subjects that only shape the folds."""
        if not self.encoder.subjects or self.encoder.subjects.is_modelled:
            return self
        rows = replace(self.rows, groups=0 * self.rows.groups)
        return replace(
            self, training=Labelled(self.training.table, rows, self.training.positions)
        )

    def take(self, positions: Array, weight: Array | None = None) -> "Design":
        """Some of the training rows, under the same encoding, perhaps with other weights."""
        table, rows = Table.of(self.frame.iloc[positions]), self.rows.take(positions)
        rows = rows if weight is None else replace(rows, weight=weight)
        return replace(self, training=Labelled(table, rows))


def _labelled(table: Table, inputs: Inputs, outcome: Response, weight: Array) -> Labelled:
    return Labelled(table, Rows(**vars(inputs), y=outcome.encode(table), weight=weight))


def parsed_formula(
    formula: Any, whole: Table, options: ResponseOptions, *weights: Any
) -> Formula:
    """Parse a formula, with the noise's terms. '.' leaves out any column of `weights`, or of
    known sds.
    """
    reserved = [weight for weight in weights if isinstance(weight, str)]
    sds = [column] if (column := noise.column_of(options.noise)) else []
    parsed = parse(formula, list(whole.positions), reserved + sds)
    if terms := noise.formula_of(options.noise):
        parsed = with_noise_terms(parsed, terms, list(whole.positions), reserved)
    for name in (*parsed.named, *sds):
        whole.column(name)
    return parsed


def encode(
    parsed: Formula,
    whole: Table,
    options: ResponseOptions,
    *,
    weights: Any,
    missing: str,
    new_levels: str,
    sampling_weights: Any = None,
    prevalence: Prevalence | None = None,
) -> Design:
    """Freeze a formula on the training data."""
    if len(whole.frame) > limits.ROWS:
        raise RVMValueError(
            f"The data has {len(whole.frame):,} rows; the limit is {limits.ROWS:,}. Fit a "
            "sample of them, with prevalence= if the classes are sampled unequally."
        )
    if sampling_weights is not None and weights is not None:
        raise RVMValueError(
            "Give weights=, which count repeats of a row, or sampling_weights=, but not both."
        )
    title = "weights" if sampling_weights is None else "sampling_weights"
    weights = weights if sampling_weights is None else sampling_weights
    sds = [column] if (column := noise.column_of(options.noise)) else []
    if missing != "error":
        parsed = freezing.without_empty_columns(parsed, whole)
    names, keeps_missing = [*parsed.input_columns, *parsed.response.columns], missing == "keep"
    needed = needed_columns(parsed.variables, parsed.offsets, keeps_missing=keeps_missing)
    needed += parsed.group_columns
    state, of_response = State(), State()
    more = freezing.missing_terms(parsed, whole, state, keeps_missing=keeps_missing)
    more |= _missing_response(parsed.response, whole, of_response)
    at, weight = _usable(whole, names, needed, more, parsed.response, weights, title, missing)
    is_usual = ~freezing.stray_dates(parsed, whole.take(at, names))
    at, weight = at[is_usual], weight[is_usual]
    is_survey = sampling_weights is not None or not are_whole(weight)
    table = whole.take(at, names + sds)
    features = freezing.freeze(
        parsed,
        table,
        state,
        refuse_new_levels=new_levels == "error",
        keeps_missing=keeps_missing,
    )
    inputs = features.encode(table)
    if sds or noise.is_array(options.noise):
        known, log_ratios = noise.KnownSds.learn(options.noise, whole, at)
        features, options = (
            replace(features, known_sds=known),
            replace(options, noise=known.typical),
        )
        inputs = replace(inputs, noise_offset=log_ratios)
    count = np.ones(len(weight)) if is_survey else weight
    options = response.with_coded_event(options, parsed.response, whole)
    outcome = response.freeze(parsed.response, table, of_response, inputs.x, count, options)
    if features.layout.pooled.any() and outcome.family.outputs > 1:
        features = features.with_pooled_width(min(outcome.family.outputs, _MOST_POOLED))
        inputs = features.encode(table)
    features, inputs = filling.with_feature_model(features, parsed, inputs, weight)
    _check_groups(features, len(inputs) if (weight == 1).all() else None, outcome)
    if parsed.offsets:
        _check_offset(
            " + ".join(offset.label for offset in parsed.offsets), inputs.offset, outcome
        )
    training = _labelled(Table.of(table.frame.copy()), inputs, outcome, weight)
    training = replace(training, positions=at)
    design = Design(parsed.text, features, outcome, training, len(whole.frame) - len(inputs))
    if not is_survey and prevalence is None:
        return design
    named = weights if is_survey and isinstance(weights, str) else None
    return _sampled(design, prevalence, is_survey, named)


def _sampled(
    design: Design, prevalence: Prevalence | None, is_survey: bool, column: str | None
) -> Design:
    """Give a design the weights to fit by, and the population's totals of the classes."""
    weight, strata, outcome = design.rows.weight, design.strata, design.response
    given = None if prevalence is None else sampling.shares_by_code(prevalence, outcome)
    shares = np.bincount(strata, weight) if given is None else given
    size = len(weight) if is_survey else weight.sum()
    if outcome.family.is_ordered:  # Sampling by grade moves more than the intercept.
        weight = weight * sampling.expansion(weight, strata, shares, size)[strata]
        weight = sampling.effective_weights(
            weight, 0 * strata, None if is_survey else design.rows.weight
        )
    elif is_survey:
        weight = sampling.effective_weights(weight, strata)
    if isinstance(outcome, Classes):
        outcome = replace(outcome, totals=size * shares / shares.sum())
    return replace(
        design,
        response=outcome,
        training=Labelled(
            design.training.table,
            replace(design.rows, weight=weight),
            design.training.positions,
        ),
        sampling=Sampling(
            sampling.expansion(weight, strata, shares, size), given, is_survey, column
        ),
    )


def _check_groups(encoder: Encoder, rows: int | None, outcome: Response) -> None:
    """Refuse group terms that the family cannot fit.

    `rows` is their number, unless they are weighted.
    """
    family = outcome.family
    for grouping in encoder.groupings:
        if family.outputs > 1:
            raise RVMValueError(
                f"A group term needs one linear predictor, but under family={family.name!r} "
                f"each class of {outcome.name!r} has its own. Use family='ordinal' if they are "
                f"grades, fit one class against the rest, or make {grouping.name!r} a feature."
            )
        # Only a variance that is known, as a count's is, can show what single rows add to it.
        is_known = family.known or not (family.auxiliary or family.has_classes)
        if len(grouping.levels) == rows and not is_known:
            raise RVMValueError(
                f"Every row is alone in its group of {grouping.name!r}, so under "
                f"family={family.name!r} the groups cannot be told from the noise. Leave the "
                "term out."
            )


def _check_offset(label: str, offset: Array, outcome: Response) -> None:
    family = outcome.family
    if family.outputs > 1:
        raise RVMValueError(
            f"offset() needs one linear predictor, but {outcome.name!r} has {family.outputs} "
            "classes, each with its own. Leave it out, or make it a feature."
        )
    if not family.takes_offset:
        raise RVMValueError(
            f"Under family={family.name!r} the fit chooses the scale of the linear predictor, "
            "so "
            f"offset({label}) has no known meaning. Make it a feature, or name another family."
        )
    if family.link != "identity" and np.ptp(offset) > WIDEST_OFFSET:
        raise RVMValueError(
            f"offset({label}) runs from {offset.min():.4g} to {offset.max():.4g}, but under "
            f"family={family.name!r} an offset is on the {family.link} scale. For an exposure "
            "t, write offset(log(t))."
        )


def _missing_response(outcome: Expression, table: Table, state: State) -> dict[str, Array]:
    found: dict[str, Array] = {}
    for part in (part for part in paired.parts(outcome) if part.may_be_missing):
        found |= Reading.of_response(table, part).missing_variables([part], state)
    return found


def _usable(
    table: Table,
    names: list[str],
    needed: list[str],
    of_terms: dict[str, Array],
    outcome: Expression,
    weights: Any,
    title: str,
    missing: str | None,
) -> tuple[Array, Array]:
    """The positions of the rows that have a response, what is `needed` and some weight.

    With them, the weights so titled. `missing` is None for rows that are not to be fitted.
    """
    index = table.frame.index
    for name in names:
        table.column(name)
    absent = table.missing(name for name in names if name in needed or name in outcome.needed)
    absent |= of_terms
    in_features = bool(absent.keys() - {*outcome.columns, outcome.label}) and missing in (
        "drop",
        "error",
    )
    weight = case_weights(weights, table, title)
    if np.isnan(weight).any():
        absent[weights if isinstance(weights, str) else title] = np.isnan(weight)
    incomplete = np.zeros(len(index), dtype=bool)
    for mask in absent.values():
        incomplete |= mask
    counts = ", ".join(f"{name!r} {mask.sum():,}" for name, mask in absent.items())
    if absent and missing == "error":
        raise RVMValueError(
            f"The data has missing values ({located(index, incomplete)}). By column: "
            f"{counts}. Fill them in, or pass missing='drop' or missing='keep'."
        )
    keep = ~incomplete & (weight > 0)
    remedy = (
        " To use rows with missing values in their features, pass missing='keep'."
        if in_features
        else ""
    )
    if not keep.any():
        cause = f" Missing values by column: {counts}." if absent else ""
        raise RVMValueError(f"The data has no row that can be used.{cause}{remedy}")
    if absent:
        warn(
            f"Left out {counted(int(incomplete.sum()), 'incomplete row')} of {len(index):,}"
            f"{_by_class(table, outcome, incomplete)}. Missing values by column: {counts}."
            + remedy
        )
    return np.flatnonzero(keep), weight[keep]


def _by_class(table: Table, outcome: Expression, incomplete: Array) -> str:
    """How many of each class are left out, if the response looks like classes."""
    known = table.complete(outcome.columns)
    if outcome.pair or not (known & incomplete).any():
        return ""
    try:
        labels = response.evaluate(outcome, table.take(known, outcome.columns), {})
    except RVMValueError:  # Only a row that is left out may be at fault.
        return ""
    codes, classes = pd.factorize(labels.to_numpy(object))
    if len(classes) > _MOST_COUNTED:
        return ""
    counts = zip(
        classes, np.bincount(codes, incomplete[known]), np.bincount(codes), strict=True
    )
    rarest_first = sorted(counts, key=lambda counted_class: counted_class[2])
    return f" ({', '.join(f'{quoted(c)} {lost:,.0f} of {n:,}' for c, lost, n in rarest_first)})"
