"""The families by name."""

from .bernoulli import Bernoulli
from .categorical import Categorical
from .family import Family
from .gaussian import Gaussian
from .one_vs_all import OneVsAll
from .poisson import Poisson
from .student_t import StudentT

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (Bernoulli, Categorical, OneVsAll, Gaussian, StudentT, Poisson)
}
#: What family="auto" picks.
FOR_CLASSES, FOR_NUMBERS = Categorical.name, Gaussian.name


def names(*, has_classes: bool) -> list[str]:
    return [name for name, family in FAMILIES.items() if family.has_classes == has_classes]


def create(name: str, classes: int = 0, noise: float | None = None) -> Family:
    """With two classes, every family of classes is Bernoulli."""
    return (Bernoulli if classes == 2 else FAMILIES[name]).create(classes, noise)


def examples() -> list[Family]:
    """One of each family, for what does not depend on the number of classes or the noise."""
    return [create(name, 3 if kind.has_classes else 0) for name, kind in FAMILIES.items()]
