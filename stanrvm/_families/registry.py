"""The families by name."""

from .bernoulli import Bernoulli
from .beta import Beta
from .binomial import Binomial
from .categorical import Categorical
from .family import Family
from .flexible import Flexible
from .gamma import Gamma
from .gaussian import Gaussian
from .hurdle import Hurdle
from .lognormal import Lognormal, LognormalLifetime
from .negative_binomial import NegativeBinomial
from .one_vs_all import OneVsAll
from .ordinal import Ordinal
from .poisson import Poisson
from .student_t import StudentT
from .transformed import Transformed
from .weibull import Weibull

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (
        *(Bernoulli, Categorical, OneVsAll, Gaussian, StudentT, Poisson),
        *(NegativeBinomial, Gamma, Binomial, Ordinal, Weibull, Beta, Lognormal),
        Flexible,
        *(Transformed, Hurdle),
    )
}
#: What family="auto" starts from.
FOR_CLASSES, FOR_NUMBERS = Categorical.name, Gaussian.name
#: The values of `family=` under which training chooses a numeric family, or a part of one.
CHOOSING = ("auto", Transformed.name, Hurdle.name)
#: That of whether a row clears a hurdle.
CLEARING = Bernoulli()
#: For a response of two columns, by the function that a formula writes it with: its families,
#: of which the first stands for family="auto" until training has chosen.
BY_CALL: dict[str, dict[str, type[Family]]] = {
    "cbind": {Binomial.name: Binomial},
    "Surv": {kind.name: kind for kind in (Weibull, LognormalLifetime, Flexible)},
}


def names(*, has_classes: bool) -> list[str]:
    """The names of the families that take one column."""
    return [n for n, f in FAMILIES.items() if f.has_classes == has_classes and not f.call]


def create(name: str, classes: int = 0, noise: float | None = None) -> Family:
    """Make a family by its name. With two classes, every family of classes is Bernoulli."""
    return (Bernoulli if classes == 2 else FAMILIES[name]).create(classes, noise)


def examples() -> list[Family]:
    """One of each family, for what does not depend on the number of classes or the noise."""
    by_name = (create(name, 3 if kind.has_classes else 0) for name, kind in FAMILIES.items())
    return [*by_name, LognormalLifetime()]
