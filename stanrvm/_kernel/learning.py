"""Learning a kernel's hyperparameters from the training rows, by their evidence."""

from dataclasses import dataclass, field

from .._families.sites import Sites
from .._model.layout import Role
from .._model.training_set import TrainingSet
from .._support.arrays import Array
from ..kernels import Kernel
from .default_kernel import DefaultKernel
from .default_learning import DefaultLearner
from .derived import StepFunction
from .fitted_kernel import FittedKernel
from .latent import learning_rows
from .scaling import Scaling
from .uncertainty import KernelUncertainty
from .user_learning import learn_user_kernel


@dataclass(frozen=True)
class LearntKernel:
    """A kernel, with what else was found in learning it."""

    scaling: Scaling
    kernel: FittedKernel
    #: The rows that it was learnt from: all of them, or a sample if they are many.
    sample: TrainingSet
    #: Each output's sites on those rows, and each row's importance by their precisions.
    sites: list[Sites]
    importance: Array
    #: The prior sd of the function, as a multiple of the kernel's own.
    amplitude: float = 1.0
    #: The default kernel's columns b that leave it for columns of Phi: their names by position.
    explicit: dict[int, str] = field(default_factory=dict)
    #: Of the default kernel.
    uncertainty: KernelUncertainty | None = None
    #: The default kernel, with the scales by which its curves wander past the data.
    additive_alone: DefaultKernel | None = None

    @property
    def steps(self) -> list[StepFunction]:
        derived = self.kernel.derived if isinstance(self.kernel, DefaultKernel) else ()
        return [part for part in derived if isinstance(part, StepFunction)]

    @property
    def dof(self) -> float:
        """The effective degrees of freedom that learning it has used."""
        return self.uncertainty.dof if self.uncertainty else 0.0


def learn_kernel(
    data: TrainingSet,
    given: Kernel | None,
    spread: float | None,
    earlier: LearntKernel | None = None,
) -> LearntKernel:
    """The default kernel, or what the `given` one leaves open. Some feature must vary.

    `spread` is the sd of the features' log scales in the default kernel; None to learn it.
    An `earlier` kernel of the same rows hands on its steps.
    """
    layout = data.layout.of_kernel
    scaling = Scaling.learn(data.rows, layout, robust=given is None)
    sample = data.take(learning_rows(data))
    if given is not None:
        kernel, amplitude, latent = learn_user_kernel(given._bound(layout), scaling, sample)
        return LearntKernel(scaling, kernel, sample, latent.sites, latent.importance, amplitude)
    learner = DefaultLearner(scaling, sample, spread, earlier.steps if earlier else ())
    learner.learn()
    # A confounder may look idle beside a linear() term, yet its propensity needs its column.
    explicit = learner.explicit_columns(every_linear_term=Role.LINEAR in data.layout.role)
    # Weights that are fitted to far more rows than the kernel was make up for its errors.
    uncertainty = learner.uncertainty() if len(sample) == len(data) else None
    return LearntKernel(
        scaling,
        learner.kernel,
        sample,
        learner.latent.sites,
        learner.latent.importance,
        explicit=explicit,
        uncertainty=uncertainty,
        additive_alone=learner.additive_alone(),
    )
