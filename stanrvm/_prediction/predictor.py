"""Draws of the linear predictor for any rows, a bounded number at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from .._approximation.tempering import Tempering
from .._basis.feature_block import FeatureBlock
from .._basis.kernel_block import KernelBlock
from .._basis.noise_basis import NoiseBasis
from .._basis.nystrom import NystromResidual
from .._design.columns import Table
from .._design.encoder import Encoder
from .._design.response import Numbers, Response
from .._families.family import Family
from .._kernel.uncertainty import KernelDraws
from .._model.blocks import Basis
from .._model.group_block import GroupBlock
from .._model.problem import by_column, linear_predictor
from .._model.rows import Inputs
from .._support.arrays import Array, row_chunks
from .._support.parallel import on_threads
from .._support.progress import counting
from .conditional import ByRow, Conditional, average
from .continuation import Continuation
from .groups import GroupDraws
from .imputation import Imputations
from .straightening import Straightening
from .unpenalised import UnpenalisedColumns

#: From some rows' distribution to a result for each row.
Reducer = Callable[[Conditional], Array]

#: Draws enough to find how far the kernel's part reaches on the training rows.
_DRAWS_FOR_LIMIT = 200
#: A formula for the noise may be given any value. This keeps a dispersion's square finite.
LARGEST_LOG_RATIO = 30.0


def stratified_levels(draws: int) -> Array:
    """Evenly spread probabilities, in a shuffled order."""
    return (np.random.default_rng(0).permutation(draws) + 0.5) / draws


@dataclass(frozen=True, eq=False)
class Predictor:
    """All that a prediction depends on. It holds no training row but the centres."""

    encoder: Encoder
    response: Response
    basis: Basis
    #: (draw, weight), and each auxiliary parameter's draws, a known one's included.
    w: Array
    aux: dict[str, Array]
    #: For each draw, the quantile at which it makes a new observation. Every row gets the
    #: same ones, so that its interval never depends on its batch.
    levels: Array
    residual: NystromResidual | None = None
    #: Added to each output, from the sample's shares of the classes to the population's.
    shift: Array | None = None
    kernel_draws: KernelDraws | None = None
    imputations: Imputations | None = None
    #: (draw, group effect). The terms' sds are in `aux`.
    b: Array = field(default_factory=lambda: np.empty((1, 0)))
    #: Whether new groups' effects are independent. If not they all get the same draws, so that
    #: a row's own prediction never depends on its group's label.
    keeps_groups_apart: bool = False
    #: The columns of the log dispersion, if it varies. Their weights are in `aux`.
    noise: NoiseBasis | None = None
    #: For each of the family's hurdles, the logit of clearing it. Their draws pair with these.
    hurdles: tuple["Predictor", ...] = ()
    straightening: Straightening | None = None
    continuation: Continuation | None = None
    tempering: Tempering | None = None
    #: Only while an effect's interval is worked out.
    unpenalised: UnpenalisedColumns | None = None

    @property
    def family(self) -> Family:
        return self.response.family

    @property
    def kernel_block(self) -> KernelBlock:
        return KernelBlock.of(self.basis)

    @property
    def feature_block(self) -> FeatureBlock | None:
        return FeatureBlock.of(self.basis)

    @property
    def kernel_weights(self) -> Array:
        """(draw, output, centre)."""
        own = self.w[:, self.basis.span(KernelBlock.name, self.family.outputs)]
        return own.reshape(len(own), self.kernel_block.size, self.family.outputs).transpose(
            0, 2, 1
        )

    @cached_property
    def in_sample(self) -> "Predictor":
        """With the weights' columns alone, as the likelihood has the training rows."""
        return replace(
            self,
            residual=None,
            shift=None,
            kernel_draws=None,
            imputations=None,
            hurdles=tuple(each.in_sample for each in self.hurdles),
            straightening=None,
            continuation=None,
            tempering=None,
        )

    def straightened_beyond(self, rows: Inputs) -> "Predictor":
        """So that its mean cannot explode beyond these training rows."""
        if (power := self.family.main.link_power) is None or not self.kernel_block.size:
            return self
        some = self.in_sample.thinned(_DRAWS_FOR_LIMIT)
        parts = (some._kernel_part(self.basis(rows.take(run))) for run in self._runs(rows))
        means, sds = np.hstack([(own.mean(axis=1), own.std(axis=1)) for own in parts])
        intercept = float(self.w[:, 0].mean())
        return replace(self, straightening=Straightening.of(power, intercept, means, sds))

    def shifted_like(self, other: "Predictor") -> "Predictor":
        return replace(self, shift=other.shift, tempering=other.tempering)

    def for_new_rows_like(self, other: "Predictor") -> "Predictor":
        """With all that `other.in_sample` leaves out, but none of its centres."""
        return replace(
            self,
            residual=other.residual and other.residual.on_masked_centres(),
            shift=other.shift,
            kernel_draws=other.kernel_draws,
            imputations=other.imputations,
            hurdles=tuple(
                own.for_new_rows_like(each)
                for own, each in zip(self.hurdles, other.hurdles, strict=True)
            ),
            straightening=other.straightening,
            continuation=other.continuation,
            tempering=other.tempering,
        )

    def thinned(self, most: int) -> "Predictor":
        """On evenly spaced draws, `most` at most."""
        step, residual = -(-len(self.w) // most), self.residual
        if residual:
            some = residual.weights[:, ::step]
            residual = replace(residual, weights=some - some.mean(axis=1, keepdims=True))
        w, aux = self.w[::step], {name: values[::step] for name, values in self.aux.items()}
        if drawn := self.kernel_draws:
            some = drawn.normal[:, ::step]
            drawn = replace(drawn, normal=some - some.mean(axis=1, keepdims=True))
        levels = stratified_levels(len(w))
        fewer = replace(self, w=w, aux=aux, levels=levels, b=self.b[::step])
        hurdles = tuple(each.thinned(most) for each in self.hurdles)
        beyond = self.continuation and self.continuation.on_draws(slice(None, None, step))
        return replace(
            fewer, residual=residual, kernel_draws=drawn, hurdles=hurdles, continuation=beyond
        )

    def at_posterior_mean(self) -> "Predictor":
        """One draw, with each parameter at its mean."""
        aux = {name: values.mean(keepdims=True) for name, values in self.aux.items()}
        w, b = (each.mean(axis=0, keepdims=True) for each in (self.w, self.b))
        one = replace(self, w=w, b=b, aux=aux, levels=stratified_levels(1))
        hurdles = tuple(each.at_posterior_mean() for each in self.hurdles)
        beyond = self.continuation and self.continuation.on_draws(slice(1))
        if free := self.unpenalised:
            one = replace(one, unpenalised=replace(free, weights=free.weights.mean(1)[:, None]))
        return replace(
            one, residual=None, kernel_draws=None, hurdles=hurdles, continuation=beyond
        )

    def with_groups_apart(self) -> "Predictor":
        hurdles = tuple(each.with_groups_apart() for each in self.hurdles)
        return replace(self, keeps_groups_apart=True, hurdles=hurdles)

    @property
    def _additions(self) -> list[NystromResidual | KernelDraws | UnpenalisedColumns]:
        """The sources of uncertainty beyond the weights. Each has columns and weights."""
        return [each for each in (self.residual, self.kernel_draws, self.unpenalised) if each]

    @cached_property
    def weights(self) -> Array:
        """(column, draw, output): the basis's, then those of each addition."""
        table = by_column(self.w, self.family)
        table = np.vstack([table, *(each.weights for each in self._additions)])
        return self.tempering(table) if self.tempering else table

    @cached_property
    def _mean_link(self) -> Callable[[Inputs], Array]:
        return replace(self._one_draw, straightening=None).link

    def mean_link(self, inputs: Inputs) -> Array:
        """The posterior mean as one draw, with each fill taken as if it were known."""
        return self._mean_link(inputs) + (0 if self.shift is None else self.shift)

    @property
    def explains_link(self) -> bool:
        """Whether reasons are parts of the linear predictor, and not of the prediction."""
        is_chosen = isinstance(self.response, Numbers) and self.response.is_chosen
        return self.family.explains_link and not is_chosen

    @cached_property
    def _one_draw(self) -> "Predictor":
        """At the parameters' mean, with each fill taken as known, and with no shift."""
        hurdles = tuple(each._one_draw for each in self.hurdles)
        return replace(self.at_posterior_mean(), shift=None, imputations=None, hurdles=hurdles)

    def explained(self, inputs: Inputs) -> Array:
        """(row, output): what reasons are parts of, quickly, at the parameters' mean."""
        if self.explains_link:
            return self.mean_link(inputs).reshape(len(inputs), -1)
        return self._one_draw.given(inputs).point()[:, None]

    def unexplained(self, inputs: Inputs) -> Array:
        """(row, output): what the draws, and any unknown terms, add to `explained`."""
        rest, rows = np.zeros((len(inputs), self.family.outputs)), np.arange(len(inputs))
        if self.straightening is None and (
            self.explains_link or self.family.link == "identity"
        ):
            rows = rows[inputs.unknown.any(axis=1)]  # For the others it is linear in the draws.
        for part, given in self.chunks(some := inputs.take(rows)):
            whole = average(given.eta) if self.explains_link else given.point()
            rest[rows[part]] = whole.reshape(len(whole), -1) - self.explained(some.take(part))
        return rest

    @cached_property
    def group_draws(self) -> GroupDraws | None:
        block = GroupBlock.of(self.basis)
        return GroupDraws(block, self.b, self.aux) if block else None

    def _columns(self, inputs: Inputs) -> Array:
        inputs = self.continuation.held(inputs) if self.continuation else inputs
        return np.hstack([self.basis(inputs), *(a.columns(inputs) for a in self._additions)])

    def _kernel_part(self, phi: Array) -> Array:
        """Of one output: all but the intercept, the linear terms, the groups and the offset."""
        start = self.basis.span(KernelBlock.name).start
        return phi[:, start:] @ self.weights[start:, :, 0]

    def _link(self, inputs: Inputs, phi: Array) -> Array:
        eta = linear_predictor(phi, inputs.offset, self.weights)
        if self.continuation:
            self.continuation.add_to(eta, inputs)
        if self.straightening:
            start = self.basis.span(KernelBlock.name).start
            fixed = linear_predictor(phi[:, :start], inputs.offset, self.weights[:start])
            eta += self.straightening.change(eta - fixed)
        if groups := self.group_draws:
            eta += groups(inputs, apart=False)
        if self.imputations and inputs.unknown.any():
            rows = np.flatnonzero(inputs.unknown.any(axis=1))
            some, family = inputs.take(rows), self.family.main
            eta[rows] = self.imputations.widened(some, eta[rows], self._mean_link, family)
        if groups and self.keeps_groups_apart:  # Last, so that the mean is the same either way.
            eta += groups(inputs, apart=True) - groups(inputs, apart=False)
        return eta if self.shift is None else eta + self.shift

    def link(self, inputs: Inputs) -> Array:
        """The linear predictors of a few rows."""
        return self._link(inputs, self._columns(inputs))

    def link_chunks(self, inputs: Inputs) -> Iterator[tuple[slice, Array]]:
        """Slices of the rows, each with its linear predictors."""
        for many in self._runs(inputs):
            some = inputs.take(many)
            phi = self._columns(some)
            for rows in row_chunks(len(some), self.weights[0].size):
                whole = slice(many.start + rows.start, many.start + rows.stop)
                yield whole, self._link(some.take(rows), phi[rows])

    def _runs(self, inputs: Inputs) -> list[slice]:
        """Slices of the rows whose columns are worked out at once."""
        return list(row_chunks(len(inputs), 4 * (len(self.weights) + inputs.x.shape[1])))

    def given(self, inputs: Inputs, eta: Array | None = None) -> Conditional:
        """The distribution of a few rows. `eta` is for a caller that has it already."""
        eta, family = self.link(inputs) if eta is None else eta, self.family
        links = (partial(each.link, inputs) for each in self.hurdles)
        # A predictor that is still being assembled has no hurdles yet.
        makers: dict[str, Callable[[], Array]] = dict(
            zip(family.hurdle_names, links, strict=False)
        )
        if family.dispersion and (self.noise or inputs.noise_offset.any()):
            name = family.dispersion.name
            makers[name] = partial(self._dispersions, name, inputs, eta)
        bounds = self.response.bounds
        return Conditional(family, bounds, eta, self.aux, ByRow(makers), self.levels)

    def chunks(self, inputs: Inputs) -> Iterator[tuple[slice, Conditional]]:
        """Slices of the rows, each with its distribution."""
        for rows, eta in self.link_chunks(inputs):
            yield rows, self.given(inputs.take(rows), eta)

    @property
    def noise_names(self) -> tuple[str, ...]:
        """Of the weights of the noise's columns."""
        dispersion = self.family.dispersion
        return self.noise.weight_names(dispersion.name) if self.noise and dispersion else ()

    @cached_property
    def noise_weights(self) -> Array:
        """(column, draw)."""
        return np.array([self.aux[name] for name in self.noise_names])

    def _dispersions(self, name: str, inputs: Inputs, eta: Array) -> Array:
        logs = inputs.noise_offset[:, None]
        if self.noise:
            logs = logs + self.noise.columns(inputs, average(eta)) @ self.noise_weights
        return self.aux[name] * np.exp(np.clip(logs, -LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))

    def by_row(
        self,
        table: Table,
        reduce: Reducer,
        *shape: int,
        watch: Callable[[Array, Inputs], None] | None = None,
        in_order: bool = False,
        title: str = "",
    ) -> Array:
        """`reduce`'s result, of this shape, for each row of a table; NaN if it lacks too much.

        `watch` is shown the rows' positions and inputs. Both are called on several threads,
        unless they must be called `in_order`. With a `title`, a long wait shows a bar.
        """
        result = np.full((len(table.frame), *shape), np.nan)

        def predict(positions: Array, inputs: Inputs, runs: list[slice], run: int) -> None:
            at, some = positions[runs[run]], inputs.take(runs[run])
            if watch:
                watch(at, some)
            for rows, eta in self.link_chunks(some):
                result[at[rows]] = reduce(self.given(some.take(rows), eta))

        batches = len(list(row_chunks(len(result), len(self.encoder.layout.names))))
        title = title if batches > 1 else ""
        for positions, inputs in counting(self.encoder.batches(table), title, batches):
            work = partial(predict, positions, inputs, runs := self._runs(inputs))
            if in_order or len(runs) == 1:
                list(map(work, range(len(runs))))
            else:
                on_threads(work, len(runs))
        return result
