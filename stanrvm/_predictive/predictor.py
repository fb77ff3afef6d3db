"""The predictor: a list of terms, and the family that turns their sum into a distribution."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import TypeVar

import numpy as np

from .._basis.feature_block import FeatureBlock
from .._basis.kernel_block import KernelBlock
from .._basis.noise_basis import NoiseBasis
from .._design.columns import Table
from .._design.encoder import Encoder
from .._design.response import Numbers, Response
from .._families.family import Family
from .._model.blocks import Basis
from .._model.problem import linear_predictor
from .._model.rows import Inputs, Rows
from .._onnx.encoder import Encoded
from .._onnx.graph import Tensor
from .._support.arrays import Array, row_chunks
from .._support.parallel import on_threads
from .._support.progress import counting
from .conditional import ByRow, Conditional, average
from .terms.basis import BasisTerm
from .terms.groups import GroupEffects, NewGroupsApart
from .terms.imputation import Imputations
from .terms.population import PopulationShift
from .terms.term import Adjustment, LinearTerm, Term, product_in_graph

#: From some rows' distribution to a result for each row.
Reducer = Callable[[Conditional], Array]
_Term = TypeVar("_Term", bound=Term)

#: Draws enough to find how far the kernel's part reaches on the training rows.
_DRAWS_FOR_MOMENTS = 200
#: A formula for the noise may be given any value. This keeps a dispersion's square finite.
LARGEST_LOG_RATIO = 30.0


def stratified_levels(draws: int) -> Array:
    """Evenly spread probabilities, in a shuffled order."""
    return (np.random.default_rng(0).permutation(draws) + 0.5) / draws


@dataclass(frozen=True)
class Part:
    """One of the plain predictors that a predictor is composed of, with the rows
    that it fits."""

    predictor: "Predictor"
    #: With this part's own response; and their positions among all the rows.
    rows: Rows
    positions: Array


@dataclass(frozen=True, eq=False)
class Predictor:
    """All that a prediction depends on. It holds no training row but the centres."""

    encoder: Encoder
    response: Response
    #: The basis's term, any other linear terms, and then the adjustments in their order.
    terms: tuple[Term, ...]
    #: The draws of the family's parameters, known ones included, and of the noise's weights.
    aux: dict[str, Array]
    #: For each draw, the quantile at which it makes a new observation. Every row gets the
    #: same ones, so that its interval never depends on its batch.
    levels: Array
    #: The columns of the log dispersion, if it varies.
    noise: NoiseBasis | None

    # What it holds.

    @property
    def family(self) -> Family:
        return self.response.family

    @property
    def draws(self) -> int:
        return len(self.levels)

    def term(self, kind: type[_Term]) -> _Term | None:
        """The predictor's term of this class, if it has one."""
        return next((term for term in self.terms if isinstance(term, kind)), None)

    @property
    def basis_term(self) -> BasisTerm:
        first = self.terms[0]
        assert isinstance(first, BasisTerm)
        return first

    @property
    def basis(self) -> Basis:
        return self.basis_term.basis

    @property
    def w(self) -> Array:
        """The basis's weights, as (draw, weight)."""
        return self.basis_term.w

    @property
    def kernel_block(self) -> KernelBlock:
        return KernelBlock.of(self.basis)

    @property
    def feature_block(self) -> FeatureBlock | None:
        return FeatureBlock.of(self.basis)

    @property
    def kernel_weights(self) -> Array:
        """The centres' weights, as (draw, output, centre)."""
        return self.basis_term.weights[self.basis.span(KernelBlock.name)].transpose(1, 2, 0)

    @property
    def population_shift(self) -> Array | float:
        """What is added to each intercept, if the classes were sampled unequally."""
        return term.shift if (term := self.term(PopulationShift)) else 0.0

    @property
    def noise_names(self) -> tuple[str, ...]:
        """The names under which `aux` has the weights of the noise's columns."""
        dispersion = self.family.dispersion
        return self.noise.weight_names(dispersion.name) if self.noise and dispersion else ()

    @cached_property
    def noise_weights(self) -> Array:
        """The weights of the noise's columns, as (column, draw)."""
        return np.array([self.aux[name] for name in self.noise_names])

    # Its parts. A plain predictor is its own only part; see mixture.py for one with more.

    @property
    def parts(self) -> dict[str, "Predictor"]:
        """The main part and then any others, by the prefix of their coefficients' names."""
        return {"": self}

    def with_parts(self, parts: Sequence["Predictor"]) -> "Predictor":
        return parts[0]

    def split(self, rows: Rows) -> list[Part]:
        """Give each of the `parts` its share of some training rows."""
        return [Part(self, rows, np.arange(len(rows)))]

    def mapped(self, change: Callable[["Predictor"], "Predictor"]) -> "Predictor":
        """Change each of the `parts`."""
        return self.with_parts([change(part) for part in self.parts.values()])

    # Other predictors made from it.

    def with_terms(self, change: Callable[[Term], Term | None]) -> "Predictor":
        """Change each term of every part. None drops the term."""
        return self.mapped(lambda part: part._having(map(change, part.terms)))

    def _having(self, terms: Iterable[Term | None]) -> "Predictor":
        return replace(self, terms=tuple(filter(None, terms)))

    def without(self, kind: type[Term]) -> "Predictor":
        return self.with_terms(lambda term: None if isinstance(term, kind) else term)

    def replacing(self, *terms: Term | None) -> "Predictor":
        """Put these terms in place of the main part's terms of the same classes."""
        new = {type(term): term for term in terms}
        return self._having(new.get(type(term), term) for term in self.terms)

    @cached_property
    def in_sample(self) -> "Predictor":
        """The fitted terms alone, as the likelihood has the training rows."""
        return self.with_terms(lambda term: term if term.is_fitted else None)

    @property
    def recalibrated(self) -> "Predictor":
        """The fitted terms, and those that correct their probabilities on any row."""
        return self.with_terms(lambda t: t if t.is_fitted or t.recalibrates else None)

    def with_fitted_terms_of(self, other: "Predictor") -> "Predictor":
        """Take the fitted terms and the parameters of `other`, and keep all the rest."""
        pairs = zip(self.parts.values(), other.parts.values(), strict=True)
        return self.with_parts(
            [
                replace(part.replacing(*new.in_sample.terms), aux=new.aux, levels=new.levels)
                for part, new in pairs
            ]
        )

    def thinned(self, most: int) -> "Predictor":
        """Keep evenly spaced draws, `most` at most."""
        which = slice(None, None, -(-self.draws // most))
        return self._with_draws(lambda term: term.on_draws(which), lambda values: values[which])

    def at_posterior_mean(self) -> "Predictor":
        """Keep one draw, with each parameter at its mean."""
        return self._with_draws(
            lambda term: term.at_posterior_mean(), lambda values: values.mean(keepdims=True)
        )

    def _with_draws(
        self, of_term: Callable[[Term], Term | None], of_values: Callable[[Array], Array]
    ) -> "Predictor":
        def changed(part: Predictor) -> Predictor:
            aux = {name: of_values(values) for name, values in part.aux.items()}
            return replace(part, aux=aux, levels=stratified_levels(len(part.w)))

        return self.with_terms(of_term).mapped(changed)

    def with_groups_apart(self) -> "Predictor":
        """Make new groups' effects independent, for joint draws of several rows."""

        def changed(part: Predictor) -> Predictor:
            effects = part.term(GroupEffects)
            return part._having([*part.terms, effects and NewGroupsApart(effects)])

        return self.mapped(changed)

    # The linear predictor, eta: (row, draw), and then any outputs.

    @property
    def _linear_terms(self) -> list[LinearTerm]:
        return [term for term in self.terms if isinstance(term, LinearTerm)]

    @property
    def _adjustments(self) -> list[Adjustment]:
        return [term for term in self.terms if isinstance(term, Adjustment)]

    @cached_property
    def _weights(self) -> Array:
        """The weights of all the linear terms, as (column, draw, output)."""
        return np.ascontiguousarray(np.vstack([term.weights for term in self._linear_terms]))

    def _seen(self, inputs: Inputs) -> Inputs:
        return reduce(lambda seen, term: term.as_seen(seen, self), self.terms, inputs)

    def seen_in_graph(self, rows: Encoded) -> Encoded:
        return reduce(lambda seen, term: term.as_seen_in_graph(seen, self), self.terms, rows)

    def _columns(self, inputs: Inputs) -> Array:
        columns, inputs = [], self._seen(inputs)
        for term in reversed(self._linear_terms):
            columns.append(term.columns(inputs))
            inputs = term.for_earlier_terms(inputs)
        return np.hstack(columns[::-1])

    def _link(self, inputs: Inputs, columns: Array) -> Array:
        eta, inputs = (
            linear_predictor(columns, inputs.offset, self._weights),
            self._seen(inputs),
        )
        for term in self._adjustments:
            eta = term.applied(eta, inputs, self)
        return eta

    def link(self, inputs: Inputs) -> Array:
        """The linear predictors of a few rows."""
        return self._link(inputs, self._columns(inputs))

    def link_in_graph(self, rows: Encoded) -> Tensor:
        """The linear predictors in ONNX, as (row, draw, output)."""
        columns, seen = [], (rows := self.seen_in_graph(rows))
        for linear in reversed(self._linear_terms):
            columns.append(linear.columns_in_graph(seen))
            seen = linear.for_earlier_terms_in_graph(seen)
        eta = product_in_graph(rows.x.graph.joined(columns[::-1]), self._weights) + rows.offset
        for term in self._adjustments:
            eta = term.applied_in_graph(eta, rows, self)
        return eta

    def link_chunks(self, inputs: Inputs) -> Iterator[tuple[slice, Array]]:
        """Slices of the rows, each with its linear predictors."""
        for run in self._runs(inputs):
            batch = inputs.take(run)
            columns = self._columns(batch)
            for rows in row_chunks(len(batch), self._weights[0].size):
                among_all = slice(run.start + rows.start, run.start + rows.stop)
                yield among_all, self._link(batch.take(rows), columns[rows])

    def _runs(self, inputs: Inputs) -> list[slice]:
        """Slices of the rows whose columns are worked out at once."""
        return list(row_chunks(len(inputs), 4 * (len(self._weights) + inputs.x.shape[1])))

    # What a term may ask of it.

    def unshrunk_link(self, inputs: Inputs) -> Array:
        """The part of eta that comes from the offset, the intercept and any linear() terms."""
        term = self.basis_term.unshrunk
        return linear_predictor(term.columns(inputs), inputs.offset, term.weights)

    def unshrunk_link_in_graph(self, rows: Encoded) -> Tensor:
        term = self.basis_term.unshrunk
        return product_in_graph(term.columns_in_graph(rows), term.weights) + rows.offset

    @cached_property
    def _unadjusted(self) -> "Predictor":
        return self._having(self._linear_terms)

    def shrunk_link(self, inputs: Inputs) -> Array:
        """The rest of the linear terms' sum: the kernel's part of eta."""
        return self._unadjusted.link(inputs) - self.unshrunk_link(inputs)

    def shrunk_link_in_graph(self, rows: Encoded) -> Tensor:
        return self._unadjusted.link_in_graph(rows) - self.unshrunk_link_in_graph(rows)

    def shrunk_moments(self, inputs: Inputs) -> tuple[float, Array, Array]:
        """The mean intercept, and each row's posterior mean and sd of the shrunk
        columns' part."""
        start, step = self.basis_term.unshrunk.basis.size, -(-self.draws // _DRAWS_FOR_MOMENTS)
        weights = self.basis_term.weights[start:, ::step, 0]
        parts = (
            self.basis(inputs.take(run))[:, start:] @ weights for run in self._runs(inputs)
        )
        means, sds = np.hstack([(part.mean(axis=1), part.std(axis=1)) for part in parts])
        return float(self.w[:, 0].mean()), means, sds

    @cached_property
    def _mean(self) -> "Predictor":
        return self.with_terms(
            lambda t: t if t.is_linear_in_draws else None
        ).at_posterior_mean()

    def mean_link(self, inputs: Inputs) -> Array:
        """The posterior mean of eta as one draw, with each fill taken as if it were known."""
        return self._mean.link(self._seen(inputs))

    def mean_link_in_graph(self, rows: Encoded) -> Tensor:
        return self._mean.link_in_graph(rows)

    # The response's distribution.

    def given(self, inputs: Inputs, eta: Array | None = None) -> Conditional:
        """The distribution of a few rows. `eta` is for a caller that has it already."""
        eta = self.link(inputs) if eta is None else eta
        by_row = ByRow(self._parameters_by_row(inputs, eta))
        point_eta = partial(self._over_new_groups, inputs, eta)
        bounds = self.response.bounds
        return Conditional(self.family, bounds, eta, self.aux, by_row, self.levels, point_eta)

    def _over_new_groups(self, inputs: Inputs, eta: Array) -> Array:
        groups = self.term(GroupEffects)
        return groups.over_new_groups(eta, inputs, self.parts[""].family) if groups else eta

    def _parameters_by_row(self, inputs: Inputs, eta: Array) -> dict[str, Callable[[], Array]]:
        """A function for each of the family's parameters that differs from row to
        row, by name."""
        dispersion = self.family.dispersion
        if dispersion is None or not (self.noise or inputs.noise_offset.any()):
            return {}
        return {dispersion.name: partial(self._dispersions, dispersion.name, inputs, eta)}

    def _dispersions(self, name: str, inputs: Inputs, eta: Array) -> Array:
        logs = inputs.noise_offset[:, None]
        if self.noise:
            logs = (
                logs + self.noise.columns(self._seen(inputs), average(eta)) @ self.noise_weights
            )
        return self.aux[name] * np.exp(np.clip(logs, -LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))

    def combined_in_graph(self, main_means: Tensor, rows: Encoded) -> Tensor:
        """Turn the draws of the main part's mean into those of the response's, in ONNX."""
        return main_means

    def chunks(self, inputs: Inputs) -> Iterator[tuple[slice, Conditional]]:
        """Slices of the rows, each with its distribution."""
        for rows, eta in self.link_chunks(inputs):
            yield rows, self.given(inputs.take(rows), eta)

    def by_row(
        self,
        table: Table,
        reducer: Reducer,
        *shape: int,
        watch: Callable[[Array, Inputs], None] | None = None,
        in_order: bool = False,
        title: str = "",
    ) -> Array:
        """Reduce each row of a table to a result of this shape; NaN if the row lacks too much.

        `watch` is shown the rows' positions and inputs. Both are called on several threads,
        unless they must be called `in_order`. With a `title`, a long wait shows a bar.
        """
        result = np.full((len(table.frame), *shape), np.nan)

        def predict(positions: Array, inputs: Inputs, runs: list[slice], run: int) -> None:
            at, batch = positions[runs[run]], inputs.take(runs[run])
            if watch:
                watch(at, batch)
            for rows, eta in self.link_chunks(batch):
                result[at[rows]] = reducer(self.given(batch.take(rows), eta))

        batches = len(list(row_chunks(len(result), len(self.encoder.layout.names))))
        title = title if batches > 1 else ""
        for positions, inputs in counting(self.encoder.batches(table), title, batches):
            work = partial(predict, positions, inputs, runs := self._runs(inputs))
            if in_order or len(runs) == 1:
                list(map(work, range(len(runs))))
            else:
                on_threads(work, len(runs))
        return result

    # What `explain` splits into reasons.

    @property
    def explains_link(self) -> bool:
        """Whether reasons are parts of the linear predictor, and not of the prediction."""
        is_chosen = isinstance(self.response, Numbers) and self.response.is_chosen
        return self.family.explains_link and not is_chosen

    @cached_property
    def one_draw(self) -> "Predictor":
        return self.without(Imputations).at_posterior_mean()

    def explained(self, inputs: Inputs) -> Array:
        """What reasons are parts of, as (row, output), worked out quickly at the parameters'
        mean.
        """
        if self.explains_link:
            return self.mean_link(inputs).reshape(len(inputs), -1)
        return self.one_draw.given(self._seen(inputs)).point()[:, None]

    def explained_at(self, inputs: Inputs, eta: Array) -> Array:
        """What reasons would be parts of, if some rows had this one draw of eta."""
        return eta if self.explains_link else self.in_sample.one_draw.given(inputs, eta).mean

    def unexplained(self, inputs: Inputs) -> Array:
        """What the draws and any unknown terms add to `explained`, as (row, output)."""
        rest, rows = np.zeros((len(inputs), self.family.outputs)), np.arange(len(inputs))
        is_linear = all(term.is_linear_in_draws for term in self.one_draw.terms)
        if is_linear and (self.explains_link or self.family.link == "identity"):
            rows = rows[inputs.unknown.any(axis=1)]  # The others have nothing left.
        for chunk, given in self.chunks(taken := inputs.take(rows)):
            whole = average(given.eta) if self.explains_link else given.point()
            rest[rows[chunk]] = whole.reshape(len(whole), -1) - self.explained(
                taken.take(chunk)
            )
        return rest
