"""Learning the default kernel, by coordinate ascent.

Sweeps of expectation propagation update the sites and the additive part's scales together.
Between them, a few quasi-Newton steps move the interaction part, and the features are searched
for thresholds.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._model.training_set import TrainingSet
from .._support import limits
from .._support.arrays import Array
from .additive import AdditiveTerms
from .default_kernel import DefaultKernel, mixture
from .derived import StepFunction
from .fine_terms import add_fine_terms
from .interactions import InteractionKernel, InteractionPrior
from .latent import LatentModel, LatentPosterior
from .scales import Damping, ScalePosterior
from .scaling import Scaling
from .steps import add_earlier_steps, add_steps
from .uncertainty import DIRECTIONS, KernelUncertainty, Sensitivity

#: Rounds of the ascent. More change the test loss by less than its noise.
ROUNDS = 4
#: A group of columns with fewer effective degrees of freedom than this stays in the kernel,
#: where it costs the sampler nothing.
_FEWEST_DOF = 0.25
#: So does a column of a larger group, if the data's precision is under this share of its
#: prior's.
_LEAST_INFORMED = 0.2
#: Bounds on the sampler's time: the most explicit weights of one output and of a whole softmax,
#: and the most linear terms that are all made explicit on request.
_MOST_EXPLICIT, _MOST_FOR_CLASSES, _MOST_LINEAR_TERMS = 1_000, 400, 300


class DefaultLearner:
    """The state of the ascent. `spread` is as for `ExchangeableGroups`.

    `steps` were found in these rows under another likelihood, and are tried again.
    """

    def __init__(
        self,
        scaling: Scaling,
        data: TrainingSet,
        spread: float | None,
        steps: Sequence[StepFunction] = (),
    ) -> None:
        self.scaling, self.data = scaling, data
        self.latent = LatentModel(data)
        layout = data.layout.take(scaling.columns)
        z, outputs = scaling(data.rows.x), data.family.outputs
        self.additive = AdditiveTerms(z, data.share, layout, spread, outputs)
        self.earlier_steps = steps
        # The additive part alone tells which rows matter, and the inducing rows favour those.
        self.latent.propagate(lambda: self.latent.posteriors(self.additive.columns))
        prior, inputs = self._interaction_inputs()
        self.interaction = InteractionKernel.induced(
            prior, inputs, mixture, self.latent.importance
        )
        #: Given the present sites and kernel: each output's posterior, and each set's scales'.
        self.outputs: list[LatentPosterior] = []
        self.scales: list[ScalePosterior] = []
        #: By the position of each set.
        self.damping: dict[int, Damping] = defaultdict(Damping)

    def learn(self) -> None:
        self._update_sites_and_scales()
        for number in range(ROUNDS):
            if number == 1 and self.earlier_steps:
                add_earlier_steps(self.additive, self.outputs[0], self.earlier_steps)
                self._condition()
            # A walk is tried at once, or the interaction part would narrow to follow it.
            self._add_fine_terms(with_bumps=number > 1)
            if number:  # Until the widths are learnt, a step would stand in for them.
                add_steps(self.additive, self.outputs)
            prior, inputs = self._interaction_inputs()
            others = self.latent.posteriors(self.additive.columns)
            self.interaction = replace(self.interaction, prior=prior, inputs=inputs).improved(
                others
            )
            self._update_sites_and_scales()

    def _add_fine_terms(self, *, with_bumps: bool) -> None:
        """Add fine terms, a few at a time, since each changes the evidence for the others."""
        while add_fine_terms(self.additive, self.outputs, with_bumps=with_bumps):
            self._condition()

    def _update_sites_and_scales(self) -> None:
        self._condition()
        has_noise = any(parameter.is_spread for parameter in self.data.family.inferred)
        kernel_dof = float(self._sensitivity(0).dof().sum()) if has_noise else 0.0
        before: dict[int, Array] = {}

        def step_scales() -> list[LatentPosterior]:
            """The scales and the sites both move from the posteriors that this returns."""
            if before:
                self._condition()
            for k, scales in enumerate(self.scales):
                step = self.damping[k].shortened(scales.step, before.get(k))
                self.additive.scales *= np.exp(step)
                before[k] = scales.step
            return self.outputs

        self.latent.propagate(step_scales, kernel_dof)
        self._condition()

    def _condition(self) -> None:
        additive = self.additive
        self.outputs = self.latent.posteriors(additive.columns, self.interaction.columns)
        self.scales = [
            groups.posterior(additive.scales, self.outputs) for groups in additive.sets
        ]

    @property
    def kernel(self) -> DefaultKernel:
        return self.additive.kernel(*self.interaction.prior.at(self.interaction.u))

    def additive_alone(self) -> DefaultKernel:
        """The additive part, with each scale as large as it would be with no interaction part.

        That part can take over a curve within the data, and then says too little of how it may
        go on. These scales say how rough the curve has been, whichever part has fitted it.
        """
        additive = self.additive
        outputs = self.latent.posteriors(additive.columns)
        steps = sum(groups.posterior(additive.scales, outputs).step for groups in additive.sets)
        return replace(self.kernel, scales=additive.scales * np.exp(np.maximum(steps, 0)))

    def uncertainty(self) -> KernelUncertainty:
        by_output = [self._sensitivity(output) for output in range(len(self.outputs))]
        directions = max(DIRECTIONS // len(by_output), 1)
        return KernelUncertainty(
            self.scaling,
            self.kernel,
            centres=self.interaction.factors[1][self.interaction.inducing],
            derivatives=tuple(output.along(directions) for output in by_output),
            dof=float(sum(output.dof().sum() for output in by_output)),
        )

    def explicit_columns(self, *, every_linear_term: bool) -> dict[int, str]:
        """The names of the columns that are worth a weight of their own, by their position in
        b.
        """
        additive, outputs = self.additive, len(self.outputs)
        shared = _MOST_FOR_CLASSES if outputs <= limits.SAMPLED_CLASSES else limits.WEIGHTS
        room = _MOST_EXPLICIT if outputs == 1 else shared // outputs
        is_explicit = np.zeros(len(additive.scales), bool)
        if every_linear_term and len(additive.linear) <= min(_MOST_LINEAR_TERMS, room):
            is_explicit[additive.linear] = True
        dof = np.concatenate([scales.dof for scales in self.scales])
        informed = sum(output.weight for output in self.outputs) @ additive.columns**2
        groups = additive.groups
        for position in np.argsort(-dof, kind="stable")[: np.sum(dof >= _FEWEST_DOF)]:
            group = groups[position]
            if len(group) > 1:
                group = group[informed[group] >= _LEAST_INFORMED]
            # A few centres span any number of collinear columns.
            if (
                not np.isin(group, additive.collinear).any()
                and is_explicit.sum() + len(group) <= room
            ):
                is_explicit[group] = True
        return {j: additive.names[j] for j in np.flatnonzero(is_explicit).tolist()}

    def _interaction_inputs(self) -> tuple[InteractionPrior, Array]:
        additive = self.additive
        at = np.flatnonzero(additive.interacts)
        prior = InteractionPrior.of(
            additive.owner[at], additive.variance[at], np.searchsorted(at, additive.levels)
        )
        return prior, additive.b[:, at]

    def _sensitivity(self, output: int) -> Sensitivity:
        shifts = np.sum([scales.shifts[output] for scales in self.scales], axis=0)
        groups = self.additive.groups
        by_group = np.zeros((len(shifts), len(groups)))
        for position, group in enumerate(groups):
            by_group[group, position] = shifts[group]
        return Sensitivity(
            self.outputs[output], self.additive.columns, by_group, self.interaction
        )
