"""The columns b of the default kernel, in groups that each share a prior scale."""

from collections.abc import Iterable

import numpy as np

from .._design.times import DAY_COUNT, TREND, WAVE, part_of_date
from .._model.layout import FeatureLayout
from .._support.arrays import Array
from .default_kernel import DefaultKernel
from .derived import Combinations, Derived, OfOneColumn, Spline, StepFunction, collinear_columns
from .scales import ExchangeableGroups

#: The prior's typical sd, on the scale of the link, of all the linear terms and levels
#: together, and of all the spline terms. The first is near that of the logistic distribution,
#: 1.8.
_LINEAR_SD, _SPLINE_SD = 1.65, 1.0
#: Learning costs the square of the columns, so all outputs' spline terms share this many. Each
#: has two at least: to give splines only to features that look nonlinear would select them by
#: their noise.
_SPLINE_COLUMNS, _FEWEST_EACH = 800, 2
#: The prior sd of the log scale of a group that has no others to learn it from.
_LONE_SPREAD = 1.5
#: That of a step's, whose height has been estimated by the search that found it.
_STEP_SPREAD = 0.1


class AdditiveTerms:
    """b on the training rows. It starts as the scaled features z, and grows as terms are added.

    `layout` is that of z. `spread` is as for `ExchangeableGroups`. The model has so many
    `outputs`.
    """

    def __init__(
        self,
        z: Array,
        share: Array,
        layout: FeatureLayout,
        spread: float | None,
        outputs: int = 1,
    ) -> None:
        self.b, self.share, self.outputs = z, share, outputs
        self.derived: list[Derived] = []
        #: The number of columns of each fine term, by its name.
        self.fine_terms: dict[str, int] = {}
        #: Numeric columns that are near copies of each other, as a spectrum's are.
        self.collinear = collinear_columns(z, np.flatnonzero(~layout.indicator), share)
        #: The other numeric columns. Each is a linear term with a scale of its own.
        self.linear = np.setdiff1d(np.flatnonzero(~layout.indicator), self.collinear)
        #: The columns that mark a level of a category.
        self.levels = np.flatnonzero(layout.indicator)
        kinds = np.where(layout.indicator, "level", "line")
        #: For each column of b: its name; its owner, whose columns share a relevance; and
        #: whether it is an input of the interaction part.
        self.names = [f"{kind}({name})" for kind, name in zip(kinds, layout.names, strict=True)]
        self.owner = np.where(layout.indicator, 2 * layout.term + 1, 2 * layout.term)
        self.owner[self.collinear] = self.owner[self.collinear[:1]]
        # A date's trend has a width apart from its cycles'. Its counts of days are there for
        # fine terms and steps, and in the interaction part would only set like rows apart.
        part = np.where(layout.indicator, "", [*map(part_of_date, layout.names)])
        self.owner[part == WAVE] += self.owner.max() + 1
        self.trends = np.flatnonzero(part == TREND)
        self.interacts = (part != DAY_COUNT) | (part == DAY_COUNT).all()

        components = self._add_components()
        #: By column, the names of the features that have values enough to be nonlinear.
        self.continuous = {
            j: layout.names[j] for j in self.linear.tolist() if len(np.unique(z[:, j])) > 2
        }
        #: A step could tell a common pooled level's training rows apart by their responses.
        self.may_step = [j for j in self.continuous if not layout.pooled[j]]
        splines = self._add_splines(self.continuous | {j: self.names[j] for j in components})

        term = layout.term[self.levels]
        #: By the name of each category, the columns of its levels.
        self.categories = {layout.terms[k]: self.levels[term == k] for k in np.unique(term)}
        categories = list(self.categories.values())
        variance = self.variance[np.r_[self.linear, self.levels]].sum()
        collinear = [self.collinear] if len(self.collinear) else []
        # Each set of groups: their total prior sd, the variance that shares it, their spread.
        sets = [
            ([*self.linear[:, None], *categories], _LINEAR_SD, variance, spread),
            (splines, _SPLINE_SD, len(np.unique(self.owner)), spread),
            (collinear, _LINEAR_SD, len(self.collinear), _LONE_SPREAD),
            (list(components[:, None]), _SPLINE_SD, len(components), spread),
        ]
        self.sets = [
            ExchangeableGroups(groups, sd / np.sqrt(size), set_spread)
            for groups, sd, size, set_spread in sets
            if groups
        ]
        self.scales = np.zeros(self.b.shape[1])
        for exchangeable in self.sets:
            self.scales[np.concatenate(exchangeable.groups)] = exchangeable.typical

    @property
    def variance(self) -> Array:
        return self.share @ self.b**2 - (self.share @ self.b) ** 2

    @property
    def columns(self) -> Array:
        """Columns on which standard normal weights give the additive part's prior."""
        return self.b * self.scales

    @property
    def groups(self) -> list[Array]:
        return [group for exchangeable in self.sets for group in exchangeable.groups]

    def main_effects(self) -> Array:
        """For each column, the prior variance of its owner's whole additive effect."""
        return np.bincount(self.owner, self.variance * self.scales**2)[self.owner]

    def kernel(self, amplitude: float, relevance: Array) -> DefaultKernel:
        """The default kernel at the present scales.

        `relevance` is for the interaction part's inputs.
        """
        whole = np.zeros(len(self.scales))
        whole[self.interacts] = relevance
        return DefaultKernel(amplitude, whole, self.scales.copy(), tuple(self.derived))

    def add_step(self, step: StepFunction, scale: float) -> None:
        earlier = sum(
            isinstance(p, StepFunction) and p.column == step.column for p in self.derived
        )
        name = f"step{earlier + 1}({self.continuous[step.column]})"
        at = self._add([step], [name], self.owner[[step.column]], interacts=True)
        self.scales = np.r_[self.scales, scale]
        self.sets.append(ExchangeableGroups([at], 1.0, _STEP_SPREAD))

    @property
    def fine_columns(self) -> int:
        return sum(self.fine_terms.values())

    def add_fine_term(self, name: str, part: OfOneColumn, scale: float) -> None:
        """Add a term, with a `name` such as 'walk(x)', at its likeliest scale."""
        self.fine_terms[name] = part.size
        names = [name.replace("(", f"{k + 1}(", 1) for k in range(part.size)]
        owners = np.repeat(self.owner[part.column], part.size)
        at = self._add([part], names, owners, interacts=False)
        self.scales = np.r_[self.scales, np.full(part.size, scale)]
        self.sets.append(ExchangeableGroups([at], scale, _STEP_SPREAD))

    def _add(
        self, parts: list[Derived], names: Iterable[str], owners: Array, *, interacts: bool
    ) -> Array:
        """Append the parts' columns to b, and return their positions."""
        self.derived += parts
        self.names += names
        self.b = np.hstack([self.b, *(part(self.b) for part in parts)])
        self.owner = np.r_[self.owner, owners]
        self.interacts = np.r_[self.interacts, np.full(len(owners), interacts)]
        return np.arange(len(self.owner) - len(owners), len(self.owner))

    def _add_components(self) -> Array:
        """The collinear columns' principal components, each as a feature of its own.

        Low-variance components often predict best, so all get the same prior scale.
        """
        if not len(self.collinear):
            return np.arange(0)
        part = Combinations.principal(self.b, self.collinear, self.share)
        names = [f"component{k + 1}" for k in range(part.size)]
        owners = self.owner.max() + 1 + np.arange(part.size)
        return self._add([part], names, owners, interacts=True)

    def _add_splines(self, names: dict[int, str]) -> list[Array]:
        """A spline term for each of the named columns. Returns each term's positions."""
        most = max(_SPLINE_COLUMNS // max(len(names) * self.outputs, 1), _FEWEST_EACH)
        splines = [Spline.learn(int(j), self.b[:, j], self.share, most) for j in names]
        labels = [f"curve{k + 1}({names[s.column]})" for s in splines for k in range(s.size)]
        sizes = np.array([spline.size for spline in splines], np.intp)
        owners = np.repeat(self.owner[list(names)], sizes)
        at = self._add([*splines], labels, owners, interacts=False)
        return np.split(at, np.cumsum(sizes))[:-1]
