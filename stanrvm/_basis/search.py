"""Expectation propagation on the rows that a kernel is learnt from, as its columns change.

Many classes share one kernel, by the sum of each one's evidence against the rest.
"""

import numpy as np

from .._approximation.expectation_propagation import DAMPING
from .._approximation.linear_model import LinearModel
from .._families.family import Family
from .._model.blocks import Basis
from .._model.rows import Rows
from .._support.arrays import Array
from .._support.subsampling import by_class, by_curvature
from .fixed_blocks import fixed_blocks

#: Above this many distinct rows, the search is on a sample of them.
SEARCH_ROWS = 3_000


class Search:
    """Each output's sites. Further columns have standard normal weights."""

    def __init__(self, rows: Rows, family: Family) -> None:
        self.count, self.share = rows.weight, rows.weight / rows.weight.sum()
        self.by_class = by_class(family.strata(rows.y), rows.weight)
        self.problems = Basis(fixed_blocks(rows, family)).problem(rows, family).separated()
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
        models = []
        for problem, sites, root in zip(self.problems, self.sites, self.roots, strict=True):
            x = np.hstack([self.fixed * problem.fixed_sd, *columns])
            x *= root[:, None]
            target = sites.shift / sites.precision - self.fixed @ problem.fixed_mean
            models.append(LinearModel(x, root * target))
        return models

    def update_sites(self, models: list[LinearModel], spent: float = 0.0) -> None:
        """One sweep, from the `models` of the present sites."""
        for k, (problem, root) in enumerate(zip(self.problems, self.roots, strict=True)):
            family, model, sites = problem.family.having_spent(spent), models[k], self.sites[k]
            rule = family.site_rule(problem.y, problem.offset, problem.count)
            mean = self.fixed @ problem.fixed_mean + model.x @ model.mean / root
            new = rule.updated(sites, mean, np.maximum(model.leverage() / root**2, 1e-14))
            self.sites[k] = sites.towards(new, DAMPING if rule.needs_damping else 1.0)
