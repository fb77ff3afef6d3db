"""The group terms' part of the linear predictor. A new group's effect comes from its prior."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from ..._families.family import Family
from ..._model.group_block import GroupBlock
from ..._model.rows import Inputs
from ..._onnx.encoder import Encoded
from ..._onnx.graph import Tensor
from ..._support.arrays import Array
from .term import Adjustment, Model, centred

#: A correlation may have been rounded to 1.
_JITTER = 1e-9


@dataclass(frozen=True, eq=False)
class GroupEffects(Adjustment, kind="groups"):
    """Z b. All new groups get the same draws, so a prediction never depends on a new label."""

    block: GroupBlock
    #: (draw, effect).
    b: Array
    #: The draws of the terms' sds and correlations, by name.
    parameters: dict[str, Array]
    #: (term, draw): the standard normal values that make a new group's effects.
    normal: Array
    #: Whether `over_new_groups` acts. It does not in a fit from before format 7.
    has_stable_point: bool = True

    is_fitted = True

    @classmethod
    def of(cls, block: GroupBlock, b: Array, parameters: dict[str, Array]) -> Self:
        rng = np.random.default_rng(2)
        quantiles = special.ndtri((np.arange(len(b)) + 0.5) / len(b))
        normal = np.array([rng.permutation(quantiles) for _ in block.terms])
        return cls(block, b, parameters, normal)

    @cached_property
    def _root(self) -> Array:
        """A root of the covariance of a group's effects, as (term, term, draw)."""
        sds = np.array([self.parameters[term.sd_name] for term in self.block.terms])
        root = np.eye(len(sds))[..., None] * sds
        for joined in self.block.correlated:
            covariance = joined.covariance(self.parameters) * (
                1 + _JITTER * np.eye(joined.size)
            )
            root[joined.terms, joined.terms] = np.moveaxis(np.linalg.cholesky(covariance), 0, 2)
        return root

    def _of_new_groups(self, term: int, starts: Array) -> Array:
        """One term's effects as (group, draw), for new groups that start so far along the
        draws.
        """
        at = (np.arange(len(self.b)) + starts[:, None]) % len(self.b)
        sources = np.flatnonzero(self._root[term].any(axis=1))
        return centred(
            np.sum([self._root[term, k] * self.normal[k, at] for k in sources], axis=0)
        )

    def values(self, inputs: Inputs, *, apart: bool = False) -> Array:
        """The sum of each row's effects, as (row, draw).

        To keep new groups `apart`, each starts elsewhere in the draws.
        """
        positions, multipliers = self.block.effects(inputs), self.block.values(inputs)
        total = np.zeros((len(inputs), len(self.b)))
        for k, term in enumerate(self.block.terms):
            effects, is_new = self.b.T[positions[:, k]], positions[:, k] < 0
            starts = inputs.groups[is_new, term.factor] if apart else np.zeros(1, int)
            effects[is_new] = self._of_new_groups(k, starts)
            total += multipliers[:, k, None] * effects
        return total

    def applied(self, eta: Array, inputs: Inputs, model: Model) -> Array:
        eta += self.values(inputs)
        return eta

    def applied_in_graph(self, eta: Tensor, rows: Encoded, model: Model) -> Tensor:
        starts = self.block.starts
        for k in range(len(self.block.terms)):
            known = self.b.T[starts[k] : starts[k + 1]]
            effects = np.vstack([known, self._of_new_groups(k, np.zeros(1, int))])
            at = self._at(k, rows).reshaped(0)
            eta += at.looked_up(effects[..., None]) * self._value(k, rows)
        return eta

    def _at(self, term: int, rows: Encoded) -> Tensor:
        """Each row's position among a term's groups; -1 for a new one."""
        groups = rows.groups[self.block.terms[term].factor]
        return groups.position_in(self.block.codes[term].tolist())

    def _value(self, term: int, rows: Encoded) -> Tensor | float:
        column = self.block.terms[term].column
        return 1.0 if column is None else rows.x.take(column) - self.block.origin[term]

    def _log_sign(self, family: Family) -> float:
        """The sign of eta in a mean that is its exponential; 0 if the mean is not."""
        power, sign = family.growth or (1, 0)
        return sign if power == 0 and self.has_stable_point else 0

    def over_new_groups(self, eta: Array, inputs: Inputs, family: Family) -> Array:
        """Under a log link, give a new group the posterior median of its mean over groups.

        Each draw's is exp(eta + variance / 2). With few groups the variance has so long a tail
        that the posterior mean of that is infinite, and its estimate is one draw's.
        """
        sign = self._log_sign(family)
        if not sign or not (is_new := self.block.effects(inputs) < 0).any():
            return eta
        at, point_eta = is_new.any(axis=1), eta.copy()
        multipliers, start = (self.block.values(inputs) * is_new)[at], np.zeros(1, int)
        drawn = np.vstack([self._of_new_groups(k, start) for k in range(len(self._root))])
        variance = sum((multipliers @ self._root[:, k]) ** 2 for k in range(len(self._root)))
        means = eta[at] - multipliers @ drawn + sign * variance / 2
        point_eta[at] = np.median(means, axis=1, keepdims=True)
        return point_eta

    def over_new_groups_in_graph(self, eta: Tensor, rows: Encoded, family: Family) -> Tensor:
        if not (sign := self._log_sign(family)):
            return eta
        graph, block, size = eta.graph, self.block, len(self._root)
        is_new = graph.joined([graph.truth("Less", self._at(k, rows), 0) for k in range(size)])
        values = [0 * rows.groups[0] + self._value(k, rows) for k in range(len(block.terms))]
        multipliers, start = is_new * graph.joined(values), np.zeros(1, int)
        drawn = np.vstack([self._of_new_groups(k, start) for k in range(size)])
        excess = -(multipliers @ drawn)
        for k in range(size):
            excess += sign / 2 * (multipliers @ self._root[:, k]).apply("Pow", 2)
        return is_new.sum().where((eta + excess.reshaped(0, -1, 1)).median(len(self.b)), eta)

    def on_draws(self, which: slice) -> Self:
        parameters = {name: values[which] for name, values in self.parameters.items()}
        return replace(
            self.of(self.block, self.b[which], parameters),
            has_stable_point=self.has_stable_point,
        )

    def at_posterior_mean(self) -> Self:
        means = {name: values.mean(keepdims=True) for name, values in self.parameters.items()}
        b, normal = self.b.mean(axis=0, keepdims=True), np.zeros((len(self.normal), 1))
        return replace(self, b=b, parameters=means, normal=normal)


@dataclass(frozen=True, eq=False)
class NewGroupsApart(Adjustment):
    """Makes new groups' effects independent of each other, for joint draws of several rows.

    It is the last term, so that a row's mean is the same with it and without it.
    """

    effects: GroupEffects

    def applied(self, eta: Array, inputs: Inputs, model: Model) -> Array:
        eta += self.effects.values(inputs, apart=True) - self.effects.values(inputs)
        return eta

    def applied_in_graph(self, eta: Tensor, rows: Encoded, model: Model) -> Tensor:
        return eta  # A graph gives each row's mean alone.

    def on_draws(self, which: slice) -> Self:
        return replace(self, effects=self.effects.on_draws(which))

    def at_posterior_mean(self) -> None:
        return None
