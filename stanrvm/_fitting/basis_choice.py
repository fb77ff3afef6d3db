"""From the training rows to a basis, under one likelihood: kernel, centres, columns."""

from dataclasses import dataclass

from .._basis.building import SelectedBasis, basis_without_kernel, build_basis
from .._basis.candidates import candidate_basis
from .._basis.centres import select_centres
from .._basis.level_effects import learn_pooling, with_pooling, without_pooled_terms
from .._engines.registry import ENGINES
from .._kernel.learning import LearntKernel, learn_kernel
from .._kernel.pooling import Pooling
from .._kernel.scaling import varies
from .._model.layout import Role
from .._model.training_set import TrainingSet
from ..priors import Generic
from .spec import Spec

#: Only the hierarchical prior learns how far the features differ in relevance. Under the
#: generic one the sd of their log scales is this: a factor of about 7 from the least to the
#: most.
_GENERIC_SPREAD = 0.5


def has_kernel(data: TrainingSet) -> bool:
    return bool(varies(data.rows.x)[data.layout.role == Role.KERNEL].any())


@dataclass(frozen=True)
class BasisKernel:
    """A learnt kernel, with the rows that its basis is built on."""

    #: With the codes of any pooled levels replaced by their effects.
    data: TrainingSet
    kernel: LearntKernel | None
    pooling: Pooling | None = None

    def whole_basis(self, size: int | None, *, may_grow: bool = True) -> SelectedBasis:
        """Build the basis for an engine that keeps every column."""
        if (kernel := self.kernel) is None:
            return basis_without_kernel(self.data)
        centres = select_centres(kernel, self.data, size, may_grow=may_grow)
        return build_basis(kernel, centres, self.data)

    def basis_to_prune(self, size: int | None) -> SelectedBasis:
        if (kernel := self.kernel) is None:
            return basis_without_kernel(self.data)
        return candidate_basis(kernel, self.data, size)

    def pooled(self, selected: SelectedBasis) -> SelectedBasis:
        """A basis of these rows, made to take the codes of any pooled levels."""
        return with_pooling(selected, self.pooling) if self.pooling else selected


def learn_basis_kernel(
    spec: Spec, data: TrainingSet, earlier: BasisKernel | None = None
) -> BasisKernel:
    """Learn the kernel, and the effects of any pooled levels.

    `earlier` is from the same rows under another likelihood.
    """
    is_generic = isinstance(spec.prior, Generic) and not ENGINES[spec.engine].prunes
    spread = _GENERIC_SPREAD if is_generic else None
    # With no dispersion to take up the noise, a kernel's steps may be nothing else.
    before = earlier.kernel if earlier and earlier.data.family.dispersion else None
    pooling = None
    if data.layout.pooled.any():
        rest = without_pooled_terms(data)
        without = BasisKernel(
            rest, learn_kernel(rest, None, None) if has_kernel(rest) else None
        )
        pooling, data = learn_pooling(data, without.whole_basis(None))
    kernel = learn_kernel(data, spec.kernel, spread, before) if has_kernel(data) else None
    return BasisKernel(data, kernel, pooling)
