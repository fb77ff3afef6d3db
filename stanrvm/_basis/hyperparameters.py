"""Learning a kernel's hyperparameters from the training rows.

For the default kernel, sweeps of expectation propagation update the sites and the additive
part's scales together. Between them a few quasi-Newton steps move the joint part, and the
features are searched for thresholds.
"""

import numpy as np
from scipy.optimize import minimize

from .._approximation.linear_model import LinearModel
from .._model.layout import Layout
from .._support.arrays import Array
from . import pivoting
from .additive import Additive
from .default_kernel import DefaultKernel, mixture
from .scales import Damper, Scales
from .scaling import Scaling
from .search import Search
from .steps import best_step
from .uncertainty import KernelUncertainty, Sensitivity, columns_for_each
from .widths import Joint, Profile, Space, gaussian

_CENTRES = 120
_ROUNDS, _SWEEPS, _NEWTON_STEPS = 4, 4, 6
#: In each round, the strongest features are searched for a threshold, and a few may get one.
_MOST_SEARCHED, _MOST_STEPS = 16, 3
#: Main effects below this share of the largest are all alike to the joint part.
_SLIGHT = 1e-4


def _placed(space: Space, v: Array, u: Array, importance: Array, profile: Profile) -> Joint:
    rows = v * space.at(u)[1]
    centres = pivoting.pivots(profile, rows, np.ones(len(rows)), importance, _CENTRES)
    return Joint(space, v, centres, profile)


def _climbed(joint: Joint, u: Array, search: Search, rest: list[LinearModel]) -> Array:
    options, bounds = {"maxiter": _NEWTON_STEPS}, [(-4, 4)] * len(u)
    given = (search.roots, rest)
    return minimize(joint.loss, u, given, "L-BFGS-B", True, bounds=bounds, options=options).x


def rbf_relevances(z: Array, search: Search, term: Array) -> Array:
    """Those of exp(-d^2) alone, with one for each term."""
    variance = search.share @ (z - search.share @ z) ** 2
    space = Space.of(term, variance, np.zeros(len(term)), np.arange(0))
    u = np.zeros(space.size)
    joint = _placed(space, z, u, search.by_class, gaussian)
    for turn in range(1 + _ROUNDS):
        if turn:
            u = _climbed(joint, u, search, search.models())
        if turn % 2:
            joint = _placed(space, z, u, search.importance, gaussian)
        columns = joint.columns(u)
        for _ in range(_SWEEPS if turn else 2 * _SWEEPS):
            search.update_sites(search.models(columns))
    return space.at(u)[1]


class Learner:
    """The default kernel, learnt from the scaled rows z. `spread` is as for a `Kind`."""

    def __init__(self, z: Array, search: Search, layout: Layout, spread: float | None) -> None:
        self.search, self.has_noise = search, bool(search.problems[0].family.inferred)
        self.additive = Additive(z, search.share, layout, spread)
        self._dampers: list[Damper] = []
        space = self._space()
        self.u = np.zeros(space.size)
        self.joint = _placed(space, self._inputs, self.u, search.by_class, mixture)
        self._sweep(3, learns=False)
        self._sweep(_SWEEPS + 1)
        for turn in range(_ROUNDS):
            if turn:
                self._find_steps()
            space, v = self._space(), self._inputs
            if turn % 2:
                self.joint = _placed(space, v, self.u, search.importance, mixture)
            else:
                self.joint = Joint(space, v, self.joint.centres, mixture)
            self.u = _climbed(self.joint, self.u, search, search.models(self.additive.columns))
            self._sweep(_SWEEPS)
        self._models = search.models(self.additive.columns, self._joint_columns)
        self.scales = self._posteriors(self._models)

    @property
    def kernel(self) -> DefaultKernel:
        return self.additive.kernel(*self.joint.space.at(self.u))

    def uncertainty(self, scaling: Scaling, sampled: Array) -> KernelUncertainty:
        """Less that in the scales of the `sampled` columns of b, which the draws will have."""
        kernel, outputs, moves, spent = self.kernel, len(self._models), [], 0.0
        is_sampled = np.isin([group[0] for group in self.additive.groups], sampled)
        for output, problem in enumerate(self.search.problems):
            own = self._sensitivity(self._models, self.scales, output)
            among = np.setdiff1d(
                np.arange(own.derivatives.shape[1]), np.flatnonzero(is_sampled)
            )
            moves.append(own.moves(among, columns_for_each(outputs), problem.fixed_sd[0]))
            spent += float(own.spent()[among].sum())
        centres = self.joint.parts(self.u)[1][self.joint.centres]
        return KernelUncertainty(scaling, kernel, centres, tuple(moves), spent)

    @property
    def _inputs(self) -> Array:
        return self.additive.b[:, self.additive.is_joint]

    def _space(self) -> Space:
        additive, at = self.additive, np.flatnonzero(self.additive.is_joint)
        effects = additive.effects()[at]
        effect = np.log(effects / effects.max() + _SLIGHT) / 2
        levels = np.searchsorted(at, additive.levels)
        return Space.of(additive.owner[at], additive.variance[at], effect, levels)

    def _posteriors(self, models: list[LinearModel]) -> list[Scales]:
        scales = self.additive.scales
        place = self.search.fixed.shape[1] + np.cumsum(scales > 0) - 1
        return [kind.posterior(scales, models, place) for kind in self.additive.kinds]

    def _sensitivity(
        self, models: list[LinearModel], scales: list[Scales], output: int
    ) -> Sensitivity:
        moves, groups = np.sum([each.moves[output] for each in scales], 0), self.additive.groups
        by_group = np.zeros((len(self.additive.scales), len(groups)))
        for position, group in enumerate(groups):
            by_group[group, position] = moves[group]
        root, used = self.search.roots[output], self.additive.scales > 0
        return Sensitivity(models[output], root, self.joint, self.u, by_group[used])

    def _sweep(self, times: int, *, learns: bool = True) -> None:
        additive, spent = self.additive, 0.0
        self._joint_columns = self.joint.columns(self.u)
        self._dampers += [Damper() for _ in additive.kinds[len(self._dampers) :]]
        for damper in self._dampers:
            damper.restart()
        for time in range(times):
            models = self.search.models(additive.columns, self._joint_columns)
            scales = self._posteriors(models) if learns else []
            if scales and self.has_noise and time % 2 == 0:
                spent = self._sensitivity(models, scales, 0).spent().sum()
            self.search.update_sites(models, spent)
            for kind, own, damper in zip(additive.kinds, scales, self._dampers, strict=False):
                steps = np.repeat(damper(own.step), [len(group) for group in kind.groups])
                additive.scales[np.concatenate(kind.groups)] *= np.exp(steps)

    def _find_steps(self) -> None:
        """A step is kept if its Bayes factor is above the number of features."""
        additive, search = self.additive, self.search
        if not additive.steppable:
            return
        models, effects = (
            search.models(additive.columns, self._joint_columns),
            additive.effects(),
        )
        strongest = sorted(additive.steppable, key=lambda j: -effects[j])[:_MOST_SEARCHED]
        found = [
            best_step(j, additive.b[:, j], search.share, search.roots, models)
            for j in strongest
        ]
        for log_factor, step, scale in sorted(found, key=lambda each: -each[0])[:_MOST_STEPS]:
            if log_factor > np.log(len(additive.steppable)):
                additive.add_step(step, scale)
