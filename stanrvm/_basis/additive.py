"""The columns b of the default kernel, in groups that each share a prior scale."""

from collections.abc import Iterable

import numpy as np

from .._model.layout import Layout
from .._support.arrays import Array
from .default_kernel import DefaultKernel
from .derived import Combinations, Derived, Spline, Step, collinear_columns
from .scales import Kind

#: The typical prior sd of all the lines and levels together, and of all the curves.
_LINES, _CURVES = 1.65, 1.0
#: The search costs the square of its columns, so curves share this many, but have 2 at least.
#: To give them only to the features that look bent would be to choose them by their noise.
_CURVE_COLUMNS, _FEWEST_BENDS = 800, 2
#: The spread of the log scale of a group that is the only one of its kind.
_ALONE = 1.5


class Additive:
    """b on the training rows, which grows as thresholds are found.

    `layout` is that of z. `spread` is as for a `Kind`.
    """

    def __init__(self, z: Array, share: Array, layout: Layout, spread: float | None) -> None:
        self.b, self.share = z, share
        self.derived: list[Derived] = []
        numbers = np.flatnonzero(~layout.indicator)
        terms = np.unique(layout.term[layout.indicator])
        categories = [np.flatnonzero(layout.indicator & (layout.term == t)) for t in terms]
        spectrum = collinear_columns(z, numbers, share)
        numbers = np.setdiff1d(numbers, spectrum)
        kinds = np.where(layout.indicator, "level", "line")
        #: For each column of b: its name; its owner, whose columns share a relevance; and
        #: whether it is an input of the joint part.
        self.names = [f"{kind}({name})" for kind, name in zip(kinds, layout.names, strict=True)]
        self.owner = 2 * layout.term + layout.indicator
        self.owner[spectrum] = self.owner[spectrum[:1]]
        self.is_joint = np.ones(z.shape[1], bool)

        pairs = np.array([levels for levels in categories if len(levels) == 2], np.intp)
        categories = [levels for levels in categories if len(levels) != 2]
        #: The columns that are a group by themselves, and those that mark one level of several.
        self.lines = np.r_[numbers, self._contrasts(pairs.reshape(-1, 2), layout)]
        self.levels = np.concatenate([np.arange(0), *categories])
        components = self._components(spectrum)
        #: The features that can bend, and their names.
        self.bendable = {
            j: layout.names[j] for j in numbers.tolist() if len(np.unique(z[:, j])) > 2
        }
        #: A step could tell a common pooled level's training rows apart by their responses.
        self.steppable = [j for j in self.bendable if not layout.pooled[j]]
        curved = self.bendable | {j: self.names[j] for j in components.tolist()}
        curves = self._curves(curved)

        straight = [*self.lines[:, None], *categories]
        variance = self.variance[np.r_[self.lines, self.levels]].sum()
        self.spectrum = spectrum
        candidates = [
            (straight, _LINES, variance, spread),
            (curves, _CURVES, len(np.unique(self.owner)), spread),
            ([spectrum] if len(spectrum) else [], _LINES, len(spectrum), _ALONE),
            (list(components[:, None]), _CURVES, len(components), spread),
        ]
        self.kinds = [Kind(g, sd / np.sqrt(size), own) for g, sd, size, own in candidates if g]
        self.scales = np.zeros(self.b.shape[1])
        for kind in self.kinds:
            self.scales[np.concatenate(kind.groups)] = kind.typical

    @property
    def variance(self) -> Array:
        return self.share @ self.b**2 - (self.share @ self.b) ** 2

    @property
    def columns(self) -> Array:
        """Those on which the additive part's weights are standard normal."""
        used = self.scales > 0
        return self.b[:, used] * self.scales[used]

    @property
    def groups(self) -> list[Array]:
        return [group for kind in self.kinds for group in kind.groups]

    def effects(self) -> Array:
        """For each column, the prior variance of its owner's whole additive effect."""
        return np.bincount(self.owner, self.variance * self.scales**2)[self.owner]

    def kernel(self, amplitude: float, relevance: Array) -> DefaultKernel:
        """`relevance` is for the joint part's inputs."""
        whole = np.zeros(len(self.scales))
        whole[self.is_joint] = relevance
        return DefaultKernel(amplitude, whole, self.scales.copy(), tuple(self.derived))

    def add_step(self, step: Step, scale: float) -> None:
        earlier = sum(isinstance(p, Step) and p.column == step.column for p in self.derived)
        name = f"step{earlier + 1}({self.bendable[step.column]})"
        at = self._add([step], [name], self.owner[[step.column]], is_joint=True)
        self.scales = np.r_[self.scales, scale]
        self.kinds.append(Kind([at], 1.0, 0.1))

    def _add(
        self, parts: list[Derived], names: Iterable[str], owners: Array, *, is_joint: bool
    ) -> Array:
        """The positions of the new columns."""
        self.derived += parts
        self.names += names
        self.b = np.hstack([self.b, *(part(self.b) for part in parts)])
        self.owner = np.r_[self.owner, owners]
        self.is_joint = np.r_[self.is_joint, np.full(len(owners), is_joint)]
        return np.arange(len(self.owner) - len(owners), len(self.owner))

    def _contrasts(self, pairs: Array, layout: Layout) -> Array:
        """A category of two levels is one column, in place of two."""
        if not len(pairs):
            return np.arange(0)
        self.is_joint[pairs] = False
        names = [f"line({layout.names[j]})" for j in pairs[:, 1]]
        owners = self.owner[pairs[:, 0]]
        return self._add([Combinations.contrasts(pairs)], names, owners, is_joint=True)

    def _components(self, spectrum: Array) -> Array:
        """A spectrum's faint components are often those that tell, so each is a feature."""
        if not len(spectrum):
            return spectrum
        part = Combinations.principal(self.b, spectrum, self.share)
        names = [f"component{k + 1}" for k in range(part.size)]
        owners = self.owner.max() + 1 + np.arange(part.size)
        return self._add([part], names, owners, is_joint=True)

    def _curves(self, names: dict[int, str]) -> list[Array]:
        """A group for each of the named columns."""
        most = max(_CURVE_COLUMNS // max(len(names), 1), _FEWEST_BENDS)
        splines = [Spline.learn(j, self.b[:, j], self.share, most) for j in names]
        labels = [f"curve{k + 1}({names[s.column]})" for s in splines for k in range(s.size)]
        sizes = np.array([each.size for each in splines], np.intp)
        owners = np.repeat(self.owner[list(names)], sizes)
        at = self._add([*splines], labels, owners, is_joint=False)
        return np.split(at, np.cumsum(sizes))[:-1]
