"""Which of the additive part's columns leave the kernel, and whose relevance is sampled."""

from dataclasses import replace

import numpy as np

from .._approximation.expectation_propagation import propagate
from .._approximation.normal import condition, inverse_root
from .._model.blocks import Basis
from .._model.rows import Rows
from .._support.arrays import Array
from .columns import Choice, row_norm
from .feature_block import FeatureBlock
from .hyperparameters import Learner
from .kernel_block import KernelBlock
from .scaling import Scaling

#: A group with fewer degrees of freedom than this, in all or a column, stays in the kernel.
_FEWEST_DETERMINED, _FEWEST_EACH = 0.25, 0.01
#: So does a column of it whose precision from the data, over its prior's, is below this.
_SLIGHT = 0.2
#: The most weights that they may have: of one output, and over all a softmax's classes.
_MOST, _MOST_FOR_CLASSES = 1_000, 400
#: Sampling more lines than this takes too long, so their scales stay as they were learnt.
_MOST_LINES = 300
#: A sampled line's variance given the others is at least this share of its whole variance.
_LEAST_ALONE = 0.1
#: Unless the likelihood is normal, the data alone must hold its effect on the linear predictor
#: to this standard error. Where classes are separable they hold it on one side only.
_LARGEST_STANDARD_ERROR = 0.33


def own_columns(learner: Learner, outputs: int, *, every_line: bool) -> Array:
    """Positions in b: of the groups that matter most and, if asked, of all the lines."""
    additive = learner.additive
    determined = np.concatenate([each.determined for each in learner.scales])
    room = _MOST if outputs == 1 else _MOST_FOR_CLASSES // outputs
    is_own = np.zeros(len(additive.scales), bool)
    is_own[additive.lines] = every_line and len(additive.lines) <= min(_MOST_LINES, room)
    groups = additive.groups
    informed = (
        sum(root**2 for root in learner.search.roots) @ additive.b**2 * additive.scales**2
    )
    for position in np.argsort(-determined, kind="stable"):
        group = groups[position]
        matters = determined[position] >= max(_FEWEST_DETERMINED, _FEWEST_EACH * len(group))
        group = group[informed[group] >= _SLIGHT] if len(group) > 1 else group
        if (
            matters
            and len(group)
            and group[0] not in additive.spectrum
            and is_own.sum() + len(group) <= room
        ):
            is_own[group] = True
    return np.flatnonzero(is_own)


def feature_block(learner: Learner, scaling: Scaling, own: Array) -> FeatureBlock:
    """At the scales that were learnt, for standard normal weights."""
    kernel, names = learner.kernel, tuple(learner.additive.names[j] for j in own)
    return FeatureBlock(scaling, kernel, own, names, np.zeros(len(own)), kernel.scales[own])


def with_features(choice: Choice, block: FeatureBlock, rows: Rows) -> Choice:
    """The block joined to decorrelated kernel columns, with unit row norm together."""
    if not block.size:
        return choice
    kernel, span = choice.block, choice.basis.span(KernelBlock.name)
    assert kernel.mixing is not None
    columns = Basis((block,))(rows)
    mean = np.average(columns, axis=0, weights=rows.weight)
    columns -= mean
    kernel_norm = np.exp(-choice.log_alpha / 2)
    norm = np.hypot(kernel_norm, row_norm(columns, rows.weight))
    phi = np.hstack([choice.problem.phi, columns / norm])
    phi[:, span] *= kernel_norm / norm
    block = replace(block, mean=mean / block.scales, scales=block.scales / norm)
    basis = choice.basis.replacing(replace(kernel, mixing=kernel.mixing * kernel_norm / norm))
    basis = Basis((*basis.blocks, block))
    return Choice(basis, replace(choice.problem, phi=phi), -2 * float(np.log(norm)))


def with_sampled_lines(choice: Choice, lines: Array, median: float) -> Choice:
    """With these columns of b last, all at the `median` scale, and their precisions left open.

    A line that others can all but stand in for keeps the scale that was learnt: its posterior
    has a mode for each way to share the effect, and no sampler crosses between them quickly.
    """
    block, problem = FeatureBlock.of(choice.basis), choice.problem
    if block is None or not 0 < len(lines) <= _MOST_LINES:
        return choice
    is_line = np.isin(block.own, lines)
    alpha, start = np.exp(choice.log_alpha), choice.basis.span(block.name).start
    sites = propagate(problem, alpha)
    root = condition(problem, alpha, sites).root[:, start:][:, is_line]
    covariance = root.T @ root
    is_fit = np.ones(len(covariance), bool)
    if not problem.family.is_quadratic:
        from_data = 1 / np.diag(covariance) - alpha
        sizes = np.average(problem.phi[:, start:][:, is_line] ** 2, 0, problem.count)
        is_fit = from_data * _LARGEST_STANDARD_ERROR**2 >= sizes
    if is_fit.any():
        is_fit[is_fit] = _stand_alone(covariance[np.ix_(is_fit, is_fit)])
    is_line[is_line] = is_fit
    order = np.argsort(is_line, kind="stable")
    factor = np.where(is_line, median / block.kernel.scales[block.own], 1)[order]
    problem.phi[:, start:] = problem.phi[:, start + order] * factor
    block = replace(
        block,
        own=block.own[order],
        names=tuple(block.names[j] for j in order),
        mean=block.mean[order],
        scales=block.scales[order] * factor,
        sampled=int(is_line.sum()),
    )
    problem = replace(problem, lines=factor[is_line[order]] ** 2, start=sites)
    return replace(choice, basis=choice.basis.replacing(block), problem=problem)


def _stand_alone(covariance: Array) -> Array:
    """Which weights to keep, so that none is nearly fixed by the other kept ones."""
    sd = np.sqrt(np.diag(covariance))
    root = inverse_root(covariance / np.outer(sd, sd) + 1e-10 * np.eye(len(sd)))
    precision, is_kept = root.T @ root, np.ones(len(sd), bool)
    while (inflation := np.diag(precision)).max() > 1 / _LEAST_ALONE:
        worst = int(inflation.argmax())
        precision = precision - np.outer(precision[worst], precision[worst]) / inflation[worst]
        is_kept[worst] = False
    return is_kept
