"""The families by name."""

from .bernoulli import Bernoulli
from .binomial import Binomial
from .categorical import Categorical
from .family import Family
from .gamma import Gamma
from .gaussian import Gaussian
from .negative_binomial import NegativeBinomial
from .one_vs_all import OneVsAll
from .ordinal import Ordinal
from .poisson import Poisson
from .student_t import StudentT
from .weibull import Weibull

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (
        *(Bernoulli, Categorical, OneVsAll, Gaussian, StudentT, Poisson),
        *(NegativeBinomial, Gamma, Binomial, Ordinal, Weibull),
    )
}
#: What family="auto" picks.
FOR_CLASSES, FOR_NUMBERS = Categorical.name, Gaussian.name
#: And what a response of two columns picks, by the function that a formula writes it with.
BY_CALL = {family.call: name for name, family in FAMILIES.items() if family.call}


def names(*, has_classes: bool) -> list[str]:
    """Of those that take one column."""
    return [n for n, f in FAMILIES.items() if f.has_classes == has_classes and not f.call]


def create(name: str, classes: int = 0, noise: float | None = None) -> Family:
    """With two classes, every family of classes is Bernoulli."""
    return (Bernoulli if classes == 2 else FAMILIES[name]).create(classes, noise)


def examples() -> list[Family]:
    """One of each family, for what does not depend on the number of classes or the noise."""
    return [create(name, 3 if kind.has_classes else 0) for name, kind in FAMILIES.items()]
