"""A fit's parts as JSON and blobs. Reading can make only the types that are listed here."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from .. import kernels, priors
from .._basis.basis import Basis, Given
from .._basis.composite import Composite, Curve
from .._basis.scaling import Scaling
from .._design.columns import Table
from .._design.design import Design, Labelled
from .._design.encoder import Encoder
from .._design.expression import Expression
from .._design.formula import variable
from .._design.response import Classes, Numbers
from .._engines.posterior import Correction, Diagnostics, Draws, Path, Posterior, Program
from .._errors import RVMValueError
from .._evaluation.sparsity import Step
from .._families.bernoulli import Bernoulli
from .._families.classes import Categorical, OneVsAll
from .._families.regression import Gaussian, StudentT
from .._features import Layout, Rows
from .._prediction import Predictor
from .labels import KINDS

#: The tags and these classes' field names are the file format. To change one, raise
#: archive.VERSION and convert the older manifests.
RECORDS: dict[str, type] = {
    "design": Design,
    "labelled": Labelled,
    "table": Table,
    "rows": Rows,
    "encoder": Encoder,
    "layout": Layout,
    "classes": Classes,
    "numbers": Numbers,
    "bernoulli": Bernoulli,
    "categorical": Categorical,
    "one_vs_all": OneVsAll,
    "gaussian": Gaussian,
    "student_t": StudentT,
    "basis": Basis,
    "scaling": Scaling,
    "composite": Composite,
    "curve": Curve,
    "given": Given,
    "rbf": kernels.RBF,
    "exponential": kernels.Exponential,
    "matern": kernels.Matern,
    "linear": kernels.Linear,
    "polynomial": kernels.Polynomial,
    "sigmoid": kernels.Sigmoid,
    "linear_spline": kernels.LinearSpline,
    "constant": kernels.Constant,
    "sum": kernels.Sum,
    "product": kernels.Product,
    "generic": priors.Generic,
    "hierarchical": priors.Hierarchical,
    "posterior": Posterior,
    "draws": Draws,
    "path": Path,
    "program": Program,
    "diagnostics": Diagnostics,
    "correction": Correction,
    "predictor": Predictor,
    "step": Step,
}
_TAGS = {kind: tag for tag, kind in RECORDS.items()}
_DTYPE = re.compile(r"[<|][biuf]\d{1,2}|<[Mm]8\[\w{1,3}\]")


class Writer:
    """Collects the blobs, and the names of the user's functions, which are left out."""

    def __init__(self) -> None:
        self.blobs: list[bytes] = []
        self.functions: list[kernels.Function] = []

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, list):
            return [self(item) for item in value]
        tag, content = self._tagged(value)
        return {tag: content}

    def _tagged(self, value: Any) -> tuple[str, Any]:
        if type(value) in _TAGS:
            return _TAGS[type(value)], {
                f.name: self(getattr(value, f.name)) for f in fields(value)
            }
        if isinstance(value, tuple):
            return "tuple", self(list(value))
        if isinstance(value, Mapping):
            return "mapping", [[self(key), self(item)] for key, item in value.items()]
        if isinstance(value, bytes):
            self.blobs.append(value)
            return "bytes", len(self.blobs) - 1
        if isinstance(value, np.ndarray) and value.dtype.kind in "biufMm":
            little = value.astype(value.dtype.newbyteorder("<"), copy=False)
            order = "F" if value.ndim > 1 and value.flags.f_contiguous else "C"
            self.blobs.append(little.tobytes(order))  # type: ignore[arg-type]
            return "array", [little.dtype.str, list(value.shape), order, len(self.blobs) - 1]
        if isinstance(value, Expression):
            return "column" if value.is_column else "expression", value.label
        if isinstance(value, kernels.Function):
            if value not in self.functions:
                self.functions.append(value)
            return "function", self.functions.index(value)
        for tag, (kind, parts, _) in KINDS.items():
            if isinstance(value, kind):
                return tag, self(parts(value))
        raise RVMValueError(
            f"Cannot save a {type(value).__name__}. If it is in the data's index or column "
            "names, turn those into text or numbers and fit again. If it is a kernel of your "
            "own, pass it to rvm() as a plain function."
        )


class Reader:
    """`functions` are the user's own, in the order that a Writer met them."""

    def __init__(self, blobs: Sequence[bytes], functions: Sequence[kernels.Kernel]) -> None:
        self.blobs = blobs
        # An expression is a key of the encoder's levels, so each must be made only once.
        self.expressions: dict[tuple[bool, str], Expression] = {}
        self.makers: dict[str, Callable[[Any], Any]] = {
            "float": float,
            "tuple": lambda items: tuple(self(items)),
            "mapping": lambda pairs: dict(self(pairs)),
            "bytes": blobs.__getitem__,
            "array": lambda parts: self._array(*parts),
            "column": lambda label: self._expression(True, label),
            "expression": lambda label: self._expression(False, label),
            "function": functions.__getitem__,
        }

    def __call__(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self(item) for item in node]
        if not isinstance(node, dict):
            return node
        ((tag, content),) = node.items()
        if tag in RECORDS:
            return RECORDS[tag](**{name: self(item) for name, item in content.items()})
        if tag in KINDS:
            return KINDS[tag][2](*self(content))
        return self.makers[tag](content)

    def _array(self, dtype: str, shape: list[int], order: Any, blob: int) -> Any:
        if not _DTYPE.fullmatch(dtype):
            raise ValueError(f"an array of type {dtype!r}")
        return np.frombuffer(self.blobs[blob], dtype).reshape(shape, order=order).copy("K")

    def _expression(self, is_column: bool, label: str) -> Expression:
        made = Expression.of_column(label) if is_column else variable(label)
        return self.expressions.setdefault((is_column, label), made)
