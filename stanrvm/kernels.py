"""Kernels: small immutable values that measure how alike two rows are.

They act on standardised features, or on the features as given under basis="raw". Add and
multiply them with + and *. None needs to be positive definite.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.spatial.distance import cdist

from ._model.layout import FeatureLayout
from ._support.arguments import between, one_of, whole
from ._support.arrays import Array, squared_distances
from ._support.errors import RVMTypeError, RVMValueError
from ._support.wording import counted, listed

__all__ = [
    "RBF",
    "Constant",
    "Exponential",
    "Function",
    "Kernel",
    "Linear",
    "LinearSpline",
    "Matern",
    "Polynomial",
    "Product",
    "Sigmoid",
    "Sum",
]

#: Within this many widths of the centres' mean, distances by matrix product lose no digit
#: that matters.
_NEAR = 100.0


class Kernel(ABC):
    """The base of all kernels. For one of your own, pass `rvm` a function."""

    @abstractmethod
    def __call__(self, x: Array, z: Array) -> Array:
        """The kernel between each row of `x` and each row of `z`."""

    def __add__(self, other: Any) -> "Kernel":
        return Sum((self, _as_kernel(other)))

    def __radd__(self, other: Any) -> "Kernel":
        return Sum((_as_kernel(other), self))

    def __mul__(self, other: Any) -> "Kernel":
        return Product((self, _as_kernel(other)))

    def __rmul__(self, other: Any) -> "Kernel":
        return Product((_as_kernel(other), self))

    @abstractmethod
    def _describe(self) -> str: ...

    def _leaves(self) -> list["Kernel"]:
        return [self]

    def _mapped(self, change: Callable[["Kernel"], "Kernel"]) -> "Kernel":
        """The same kernel, with `change` applied to each kernel that is not a sum
        or a product."""
        return change(self)

    def _is_definite(self) -> bool:
        """Whether it is sure to be positive semidefinite."""
        return True

    def _is_open(self) -> bool:
        """Whether a width is left to the data."""
        return any(isinstance(k, _Stationary) and k.width is None for k in self._leaves())

    def _with_width(self, width: Any) -> "Kernel":
        return self._mapped(lambda k: replace(k, width=width) if k._is_open() else k)  # type: ignore[type-var]

    def _bound(self, layout: FeatureLayout) -> "Kernel":
        """The same kernel, with every list or dict of widths as one width for each feature
        column.
        """
        return self._mapped(
            lambda k: k._per_column(layout) if isinstance(k, _Stationary) else k
        )


@dataclass(frozen=True)
class _Stationary(Kernel):
    """A function of r, the distance between two rows in widths."""

    width: float | Sequence[float] | Mapping[str, float] | None = None
    _title: ClassVar[str]

    def __post_init__(self) -> None:
        width: Any = self.width
        if isinstance(width, Mapping):
            width = {str(name): between("width", value, 0) for name, value in width.items()}
        elif isinstance(width, list | tuple) or np.ndim(width) == 1:
            width = tuple(between("width", value, 0) for value in width)
        elif width is not None:
            width = between("width", width, 0)
        object.__setattr__(self, "width", width)

    def __call__(self, x: Array, z: Array) -> Array:
        if self.width is None or isinstance(self.width, Mapping):
            raise RVMValueError("To call a kernel, give its width as a number or a list.")
        origin, width = np.mean(z, axis=0) if len(z) else 0, np.asarray(self.width)
        with np.errstate(over="ignore"):
            a, b = (np.clip((np.asarray(v) - origin) / width, -1e150, 1e150) for v in (x, z))
            near = np.abs(b).max(initial=0) < _NEAR and self._is_smooth()
            return self._profile(squared_distances(a, b) if near else cdist(a, b) ** 2)

    @abstractmethod
    def _profile(self, squares: Array) -> Array:
        """The kernel, given r^2."""

    def _is_smooth(self) -> bool:
        """Whether the kernel is smooth at 0.

        If not, the root of a rounding error in r^2 would show.
        """
        return True

    def _describe(self) -> str:
        if isinstance(self.width, float):
            return f"{self._title}, width {self.width:.3g}"
        return f"{self._title}, a width for each feature"

    def _per_column(self, layout: FeatureLayout) -> Self:
        width = self.width
        if width is None or isinstance(width, float | int):
            return self
        if isinstance(width, Mapping):
            if set(width) != set(layout.terms):
                raise RVMValueError(
                    f"The kernel has widths for {listed(width)}, but the formula's terms "
                    f"are {listed(layout.terms)}."
                )
            width = [width[term] for term in layout.terms]
        if len(width) == len(layout.terms):
            return replace(self, width=[width[term] for term in layout.term])
        if len(width) != len(layout.names):
            raise RVMValueError(
                f"The kernel has {counted(len(width), 'width')}, but the formula has "
                f"{counted(len(layout.terms), 'term')}: {listed(layout.terms)}."
            )
        return self


@dataclass(frozen=True)
class RBF(_Stationary):
    """The Gaussian kernel, exp(-r^2 / 2), where r = |(x - z) / width|.

    `width` is one number, a list with one for each term of the formula, or a dict by
    term. With none it is chosen from the training data: one for all the features or, with
    `per_feature`, one for each term.
    """

    per_feature: bool = False
    _title = "RBF"

    def _profile(self, squares: Array) -> Array:
        squares *= -0.5
        return np.exp(squares, out=squares)


@dataclass(frozen=True)
class Exponential(_Stationary):
    """exp(-r), for rough functions. `width` is as for `RBF`."""

    _title = "exponential"

    def _profile(self, squares: Array) -> Array:
        return np.exp(-np.sqrt(squares))

    def _is_smooth(self) -> bool:
        return False


@dataclass(frozen=True)
class Matern(_Stationary):
    """The Matern kernel of smoothness `nu`: 0.5, 1.5 or 2.5. `width` is as for `RBF`.

    With s = sqrt(2 nu) r, it is exp(-s) times 1, 1 + s, or 1 + s + s^2 / 3.
    """

    nu: float = 1.5
    _title = "Matern"

    def __post_init__(self) -> None:
        super().__post_init__()
        if between("nu", self.nu) not in (0.5, 1.5, 2.5):
            raise RVMValueError(f"nu must be 0.5, 1.5 or 2.5, not {self.nu}.")

    def _profile(self, squares: Array) -> Array:
        s = np.minimum(np.sqrt(2 * self.nu * squares), 1e3)
        if self.nu == 0.5:
            return np.exp(-s)
        return np.exp(-s) * (1 + s if self.nu == 1.5 else 1 + s + s**2 / 3)

    def _is_smooth(self) -> bool:
        return self.nu > 1

    def _describe(self) -> str:
        return super()._describe().replace(",", f" {self.nu:g},", 1)


@dataclass(frozen=True)
class Linear(Kernel):
    """x . z"""

    def __call__(self, x: Array, z: Array) -> Array:
        return np.inner(x, z)

    def _describe(self) -> str:
        return "linear"


def _scaled_products(x: Array, z: Array, scale: float | None) -> Array:
    return np.inner(x, z) * (1 / np.shape(x)[1] if scale is None else scale)


@dataclass(frozen=True)
class Polynomial(Kernel):
    """The kernel (scale x .

    z + offset)^degree. z + offset)^degree. By default `scale` is 1 / the number of features.
    """

    degree: int = 3
    scale: float | None = None
    offset: float = 1.0

    def __post_init__(self) -> None:
        whole("degree", self.degree, 1, 20)
        between("scale", 1 if self.scale is None else self.scale, 0)
        between("offset", self.offset)

    def __call__(self, x: Array, z: Array) -> Array:
        return (_scaled_products(x, z, self.scale) + self.offset) ** self.degree

    def _is_definite(self) -> bool:
        return self.offset >= 0

    def _describe(self) -> str:
        return f"polynomial of degree {self.degree}"


@dataclass(frozen=True)
class Sigmoid(Kernel):
    """tanh(scale x . z + offset). By default `scale` is 1 / the number of features."""

    scale: float | None = None
    offset: float = 1.0

    def __post_init__(self) -> None:
        between("scale", 1 if self.scale is None else self.scale, 0)
        between("offset", self.offset)

    def __call__(self, x: Array, z: Array) -> Array:
        return np.tanh(_scaled_products(x, z, self.scale) + self.offset)

    def _is_definite(self) -> bool:
        return False

    def _describe(self) -> str:
        return "sigmoid"


@dataclass(frozen=True)
class LinearSpline(Kernel):
    """Tipping's linear spline. With m = min(x, z), the product over the features of

    1 + x z + x z m - (x + z) m^2 / 2 + m^3 / 3.
    """

    def __call__(self, x: Array, z: Array) -> Array:
        total = np.ones((len(x), len(z)))
        for a, b in zip(np.transpose(x)[..., None], np.transpose(z), strict=True):
            m = np.minimum(a, b)
            total *= 1 + a * b * (1 + m) + m * m * (m / 3 - (a + b) / 2)
        return total

    def _is_definite(self) -> bool:
        return False

    def _describe(self) -> str:
        return "linear spline"


@dataclass(frozen=True)
class Constant(Kernel):
    """A number, as in `2 * RBF() + 1`."""

    value: float

    def __post_init__(self) -> None:
        between("A constant in a kernel", self.value)

    def __call__(self, x: Array, z: Array) -> Array:
        return np.full((len(x), len(z)), float(self.value))

    def _is_definite(self) -> bool:
        return self.value >= 0

    def _describe(self) -> str:
        return f"{self.value:g}"


@dataclass(frozen=True)
class Function(Kernel):
    """A function of yours: from (n, d) and (m, d) arrays to an (n, m) one."""

    function: Callable[[Array, Array], Any]

    def __call__(self, x: Array, z: Array) -> Array:
        if not len(x) or not len(z):
            return np.empty((len(x), len(z)))
        try:
            values = np.array(self.function(np.array(x), np.array(z)), dtype=float)
        except Exception as error:
            raise RVMValueError(
                f"The kernel {self._describe()} failed on arrays of shapes {np.shape(x)} and "
                f"{np.shape(z)}: {type(error).__name__}: {error}"
            ) from error
        if values.shape != (len(x), len(z)):
            raise RVMValueError(
                f"The kernel {self._describe()} was given {len(x)} and {len(z)} rows, so it "
                f"must return an array of shape {(len(x), len(z))}, not {values.shape}."
            )
        return values

    def _is_definite(self) -> bool:
        return False

    def _describe(self) -> str:
        return f"{getattr(self.function, '__name__', type(self.function).__name__)}()"


@dataclass(frozen=True)
class _Combination(Kernel):
    parts: tuple[Kernel, ...]
    _operator: ClassVar[Any]
    _symbol: ClassVar[str]

    def __post_init__(self) -> None:
        if not isinstance(self.parts, list | tuple) or not self.parts:
            raise RVMTypeError(f"{type(self).__name__} takes a list of kernels.")
        object.__setattr__(self, "parts", tuple(map(_as_kernel, self.parts)))

    def __call__(self, x: Array, z: Array) -> Array:
        return reduce(self._operator, (part(x, z) for part in self.parts))

    def _leaves(self) -> list[Kernel]:
        return [leaf for part in self.parts for leaf in part._leaves()]

    def _mapped(self, change: Callable[[Kernel], Kernel]) -> Kernel:
        return type(self)(tuple(part._mapped(change) for part in self.parts))

    def _is_definite(self) -> bool:
        return all(part._is_definite() for part in self.parts)

    def _describe(self) -> str:
        texts = (part._describe() for part in self.parts)
        return self._symbol.join(f"({text})" if " " in text else text for text in texts)


class Sum(_Combination):
    """What `a + b` makes."""

    _operator, _symbol = operator.add, " + "


class Product(_Combination):
    """What `a * b` makes."""

    _operator, _symbol = operator.mul, " * "


_BY_NAME: dict[str, Kernel | None] = {
    "auto": None,
    "rbf": RBF(),
    "exponential": Exponential(),
    "matern": Matern(),
    "polynomial": Polynomial(),
    "linear": Linear(),
    "linear_spline": LinearSpline(),
    "sigmoid": Sigmoid(),
}


def _as_kernel(value: Any) -> Kernel:
    if isinstance(value, Kernel):
        return value
    if isinstance(value, Real):
        return Constant(float(value))
    if isinstance(value, type) and issubclass(value, Kernel):
        raise RVMTypeError(f"Write {value.__name__}() with brackets, to make a kernel.")
    if callable(value):
        return Function(value)
    raise RVMTypeError(
        f"A kernel must be one of {listed(_BY_NAME)}, a kernel such as RBF(...), or a "
        f"function of two arrays, not {value!r}."
    )


def _resolve(kernel: Any) -> Kernel | None:
    """The kernel that was asked for; None leaves its whole form to the data."""
    if isinstance(kernel, str):
        return _BY_NAME[one_of("kernel, given by name,", kernel, _BY_NAME)]
    if isinstance(kernel, Real):
        raise RVMTypeError(f"kernel cannot be a number. For a width, use RBF({kernel}).")
    return _as_kernel(kernel)
