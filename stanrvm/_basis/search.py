"""Expectation propagation on the rows that a kernel is learnt from, as its columns change.

Many classes share one kernel, by the sum of each one's evidence against the rest.
"""

from dataclasses import replace

import numpy as np

from .._approximation.expectation_propagation import DAMPING
from .._approximation.group_precision import GroupPrecision
from .._approximation.linear_model import GroupedModel, LinearModel
from .._families.family import Family
from .._model.blocks import Basis
from .._model.layout import Layout
from .._model.rows import Rows
from .._support.arrays import Array
from .._support.subsampling import balanced_sample, by_class, by_curvature
from .fixed_blocks import fixed_blocks

#: Above this many distinct rows, the search is on a sample of them.
SEARCH_ROWS = 3_000
#: Groups are sampled whole only if that gives at least so many.
_FEWEST_GROUPS = 100


def searched_rows(rows: Rows, family: Family) -> Array:
    """Positions of about SEARCH_ROWS rows that cover every class.

    Small groups are taken whole, since a row alone says nothing of its group's effect.
    """
    strata = family.strata(rows.y)
    groups = [np.unique(codes, return_inverse=True)[1] for codes in rows.groups.T]
    group = max(groups, key=np.max, default=np.zeros(1))
    wanted = int(SEARCH_ROWS * (group.max() + 1) / len(rows))
    if len(rows) <= SEARCH_ROWS or wanted < _FEWEST_GROUPS:
        return balanced_sample(strata, SEARCH_ROWS)
    has_rarest = np.bincount(group, strata == np.bincount(strata).argmin()) > 0
    chosen = np.flatnonzero(np.isin(group, balanced_sample(has_rarest, wanted)))
    return chosen[balanced_sample(strata[chosen], 2 * SEARCH_ROWS)]


class Search:
    """Each output's sites. Further columns have standard normal weights."""

    def __init__(self, rows: Rows, family: Family, layout: Layout) -> None:
        self.count, self.share = rows.weight, rows.weight / rows.weight.sum()
        self.by_class = by_class(family.strata(rows.y), rows.weight)
        fixed = Basis(fixed_blocks(rows, family, layout))
        self.problems = fixed.problem(rows, family).separated()
        self.sites = [problem.site_rule().first() for problem in self.problems]
        self.fixed = self.problems[0].phi

    @property
    def importance(self) -> Array:
        """How much each row tells the fit, by its site precisions."""
        return by_curvature(
            np.sum([sites.precision for sites in self.sites], axis=0), self.count
        )

    @property
    def roots(self) -> list[Array]:
        """For each output, what whitens its rows."""
        return [np.sqrt(self.count * sites.precision) for sites in self.sites]

    def models(self, *columns: Array) -> list[LinearModel]:
        models: list[LinearModel] = []
        for problem, sites, root in zip(self.problems, self.sites, self.roots, strict=True):
            x = np.hstack([self.fixed * problem.fixed_sd, *columns])
            x *= root[:, None]
            target = sites.shift / sites.precision - self.fixed @ problem.fixed_mean
            if groups := problem.groups:
                precision = GroupPrecision(groups, root**2, groups.sd_or_start(sites.group_sd))
                models.append(GroupedModel(x, root * target, precision))
            else:
                models.append(LinearModel(x, root * target))
        return models

    def update_sites(self, models: list[LinearModel], spent: float = 0.0) -> None:
        """One sweep, from the `models` of the present sites."""
        for k, (problem, root) in enumerate(zip(self.problems, self.roots, strict=True)):
            family, model, sites = problem.family.having_spent(spent), models[k], self.sites[k]
            rule = family.site_rule(problem.y, problem.offset, problem.count)
            mean = self.fixed @ problem.fixed_mean + model.fitted() / root
            new = rule.updated(sites, mean, np.maximum(model.leverage() / root**2, 1e-14))
            if isinstance(model, GroupedModel):
                new = replace(new, group_sd=model.next_group_sd())
            self.sites[k] = sites.towards(new, DAMPING if rule.needs_damping else 1.0)
