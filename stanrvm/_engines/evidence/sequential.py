"""Tipping and Faul's (2003) algorithm: add, delete or re-estimate one weight at a time.

With the other precisions fixed, the log evidence depends on a weight's alpha through
(log(alpha / (alpha + s)) + q^2 / (alpha + s)) / 2, where s and q are the sparsity and
quality of its column. That peaks at s^2 / (q^2 - s) if q^2 > s, and otherwise at infinity.
Each move is the one that gains most. Moves come in passes, each on one expansion of the
problem.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ..._support.arrays import Array
from .laplace import Laplace, State

#: A column with less of its curvature left unexplained than this is not added.
_NEW = 1e-10
#: Successive expansions can disagree about a marginal weight, and would take turns for
#: ever. After this many passes that do not raise the evidence, no more are added.
_PATIENCE = 4
#: This many passes later, the log precisions go only part of the way that a pass would take
#: them, and ever less. That ends any swing.
_UNDAMPED_PASSES = 5
#: A pass ends once it has gained this share of the log likelihood: its expansion is stale.
_STALE = 0.2
#: Between passes the mode is found only to this much log posterior, since it will move again.
_NEAR_MODE = 1e-3
#: A difference in log evidence that may come from the approximation, and not from the model.
_SLACK = 1.0
#: To leave a poor maximum: the factor on the precisions, how many columns are tried, the mean
#: gain in log likelihood that they must bring (chance brings 0.5), and the passes they get.
_LOOSENED, _TRIED, _PROMISING, _TRIAL_PASSES = 1e-8, 10, 1.5, 20


def iterations(model: Laplace, tolerance: float) -> Iterator[bool]:
    """Run the sequential update.

    After each pass, yield whether no move could gain `tolerance`.
    """
    squares = model.problem.phi**2
    while True:
        for has_settled in _passes(model, squares, tolerance):
            if has_settled:
                break
            yield False
        yield not (model.family.scale and _escaped(model, squares, tolerance))


def _objective(model: Laplace) -> float:
    """The log evidence, plus the log prior of the number of weights."""
    return model.state().log_evidence - model.problem.inclusion_cost * len(model.alpha)


def _escaped(model: Laplace, squares: Array, tolerance: float) -> bool:
    """Whether columns that help only together led to a better maximum.

    Nearly equal columns give a shape by their differences, which no one move can find. So
    those least like the model's own are tried all at once, under loose priors.
    """
    before, aux, level = model.state(), model.aux, _objective(model)
    model.use(model.active, model.w, model.alpha * _LOOSENED)
    model.find_mode(_NEAR_MODE)
    moves, loose = _Pass(model, squares), model.state()
    gains = [moves.add_most_novel() for _ in range(_TRIED)]
    if sum(gains) > _PROMISING * _TRIED:
        _adopt(model, moves, loose)
        any(islice(_passes(model, squares, tolerance), _TRIAL_PASSES))
        if _objective(model) > level + _SLACK:
            return True
    model.aux = aux
    model.use(before.active, before.w, before.precision[model.first :])
    model.expand()
    return False


def _passes(model: Laplace, squares: Array, tolerance: float) -> Iterator[bool]:
    late, stalled, best = 0, 0, -np.inf
    model.find_mode(_NEAR_MODE)
    while True:
        if stalled >= _PATIENCE:
            late += 1
        before = model.state()
        gained = _checked_pass(model, None if late else squares, tolerance)
        if gained and late > _UNDAMPED_PASSES:
            _hold_back(model, before, np.sqrt(_UNDAMPED_PASSES / late))
        change = model.update_aux()
        if change:
            model.find_mode(_NEAR_MODE)
        if stalled < _PATIENCE:
            level = _objective(model)
            stalled = 0 if level > best + tolerance else stalled + 1
            best = max(best, level)
        yield not gained and change < tolerance


def _hold_back(model: Laplace, before: State, reach: float) -> None:
    """Keep `reach` of each surviving log precision's change, after a pass with no additions."""
    old = before.precision[np.isin(before.active, model.active)][model.first :]
    model.use(model.active, model.w, old * (model.alpha / old) ** reach)
    model.find_mode(_NEAR_MODE)


def _checked_pass(model: Laplace, squares: Array | None, tolerance: float) -> float:
    """Make a pass of moves, and return what they gained.

    On nearly equal columns and precise data, rounding can ruin the rank-one changes. Where
    the noise has a scale, a pass whose log evidence rises less than predicted is undone, and
    made again at half the length.
    """
    before, level, most = model.state(), _objective(model), 10 + 2 * len(model.active)
    is_checked = model.family.scale is not None
    budget = np.inf if is_checked else max(2.0, -_STALE * model.level)
    while True:
        moves, gained, made = _Pass(model, squares), 0.0, 0
        while made < most and gained <= budget and (gain := moves.make_best(tolerance)):
            gained, made = gained + gain, made + 1
        if not made:
            return 0.0
        _adopt(model, moves, before)
        model.find_mode(_NEAR_MODE)
        # The predicted gain is exact only for a quadratic log likelihood.
        least = level + (gained if model.family.is_quadratic else 0) - _SLACK
        if not is_checked or made == 1 or _objective(model) >= least:
            return gained
        model.use(before.active, before.w, before.precision[model.first :])
        model.find_mode(_NEAR_MODE)
        most = made // 2


def _adopt(model: Laplace, moves: "_Pass", before: State) -> None:
    """Take a pass's precisions, and its weights unless the earlier ones are more probable.

    Under a log link, the expansion's own mean can lie too far out to climb back from. So can
    the earlier weights, once one of two that cancelled is deleted.
    """
    alpha, earlier = moves.precision[model.first :], np.zeros(model.problem.size)
    earlier[before.active] = before.w
    model.use(moves.active, earlier[moves.active], alpha)
    level = model.level
    model.use(moves.active, moves.mean, alpha)
    if model.level < level:
        model.use(moves.active, earlier[moves.active], alpha)
    model.restart_if_lost()


class _Pass:
    """The posterior under one expansion, kept up to date by rank-one changes.

    `sparsity` and `quality` are the paper's S and Q, for every weight that may be added:
    given the `squares` of Phi all may, and otherwise none.
    """

    def __init__(self, model: Laplace, squares: Array | None) -> None:
        self.model, self.may_add = model, squares is not None
        self.cost = model.problem.inclusion_cost
        self.active, self.mean = model.active, model.w + model.step
        self.precision, self.covariance = model.precision.copy(), model.root.T @ model.root
        self.cross: Array = np.zeros((len(self.active), 1))
        curvature, pull = np.zeros((2, 1))
        if squares is not None:
            self.cross = np.ascontiguousarray(model.cross(model.active).T)
            curvature, pull = (
                model.diagonal_curvature(squares),
                model.score.T @ model.problem.phi,
            )
        explained = model.root @ self.cross
        self.sparsity = curvature - np.einsum("ij,ij->j", explained, explained)
        self.quality = pull.T.ravel() - model.step @ self.cross
        self.least = _NEW * curvature + 1e-100
        self.open = np.full(len(curvature), self.may_add)
        self.open[self.active[self.active < len(curvature)]] = False

    def make_best(self, tolerance: float) -> float:
        """Make the best move and return its gain; 0 if none gains `tolerance`."""
        if not (self.covariance.diagonal() > 0).all():
            return 0.0  # Rounding has built up. The next pass starts afresh.
        new, new_alpha, adding = self._best_addition()
        first = self.model.first
        if len(self.active) > first:
            alpha, whole = self.precision[first:], 1 / self.covariance.diagonal()[first:]
            s, q2 = np.maximum(whole - alpha, 1e-12 * whole), (self.mean[first:] * whole) ** 2
            peak = np.maximum(q2 / s, 1)
            # A deletion is due however little it gains.
            due = (peak - 1 - np.log(peak)) / 2 <= self.cost
            peak[due] = 1
            gains = (peak - 1 - np.log(peak * alpha / whole) - q2 / whole) / 2 + self.cost * due
            at = int((np.where(due, gains, -np.inf) if due.any() else gains).argmax())
            if due[at] or gains[at] > max(adding, tolerance):
                self._change(first + at, np.inf if due[at] else s[at] / (peak[at] - 1))
                return max(float(gains[at]), 1e-12)
        if adding <= tolerance:
            return 0.0
        self._add(new, new_alpha)
        return adding

    def add_most_novel(self) -> float:
        """Add the column least like the model's, loosely. Returns the likelihood's gain."""
        novelty = np.where(self.open, self.sparsity / self.least, 0)
        new = int(novelty.argmax())
        if novelty[new] <= 1:
            return 0.0
        gain = self.quality[new] ** 2 / self.sparsity[new] / 2
        self._add(new, self.least[new])
        return float(gain)

    def _best_addition(self) -> tuple[int, float, float]:
        """The weight, its best precision, and what adding it gains."""
        usable = self.open & (self.sparsity > self.least)
        ratios = np.where(usable, self.quality**2 / np.maximum(self.sparsity, self.least), 0)
        new, ratio = int(ratios.argmax()), float(ratios.max())
        if ratio <= 1:
            return new, np.inf, 0.0
        gain = (ratio - 1 - np.log(ratio)) / 2 - self.cost
        return new, self.sparsity[new] / (ratio - 1), float(gain)

    def _change(self, at: int, alpha: float) -> None:
        column, weight = self.covariance[at].copy(), self.mean[at]
        kappa = 1 / (column[at] + 1 / (alpha - self.precision[at]))
        reach = column @ self.cross
        self.sparsity += kappa * reach**2
        self.quality += kappa * weight * reach
        self.covariance -= kappa * column[:, None] * column
        self.mean -= kappa * weight * column
        self.precision[at] = alpha
        if alpha == np.inf:
            gone, rest = self.active[at], np.arange(len(self.active)) != at
            self.open[gone : gone + 1] = self.may_add
            self.active, self.mean = self.active[rest], self.mean[rest]
            self.precision, self.cross = self.precision[rest], self.cross[rest]
            self.covariance = self.covariance[rest][:, rest]

    def _add(self, new: int, alpha: float) -> None:
        variance = 1 / (alpha + self.sparsity[new])
        weight, shared = variance * self.quality[new], self.covariance @ self.cross[:, new]
        cross = self.model.cross(np.array([new]))[:, 0]
        left = cross - shared @ self.cross
        self.sparsity -= variance * left**2
        self.quality -= weight * left
        direction = np.concatenate([-shared, [1.0]])
        covariance = variance * direction[:, None] * direction
        covariance[:-1, :-1] += self.covariance
        self.covariance, self.cross = covariance, np.concatenate([self.cross, cross[None]])
        self.mean = np.concatenate([self.mean - weight * shared, [weight]])
        self.active = np.concatenate([self.active, [new]])
        self.precision = np.concatenate([self.precision, [alpha]])
        self.open[new] = False
