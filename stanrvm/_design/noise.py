"""The `noise=` argument: a word, a formula, or the noise's known sd."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._support.arguments import between
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.wording import located
from .columns import Table
from .weights import case_weights

#: None leaves it to be learnt. Text is CONSTANT, a formula, or the column of each row's sd.
Noise = float | str | Array | pd.Series | None

CONSTANT = "constant"
#: As in brms, a formula may start with the parameter's name.
_FORMULA = re.compile(r"\s*(?:sigma\s*)?(~.*)", re.S)


def checked(noise: Any) -> Noise:
    if isinstance(noise, str):
        return CONSTANT if "".join((formula_of(noise) or "").split()) == "~1" else noise
    if pd.api.types.is_list_like(noise) and np.ndim(noise):
        return noise.copy() if isinstance(noise, pd.Series) else np.array(noise)
    return None if noise is None else between("noise", noise, 0)


def is_array(noise: Any) -> bool:
    return np.ndim(noise) > 0


def is_constant(noise: Noise) -> bool:
    return isinstance(noise, str) and noise == CONSTANT


def formula_of(noise: Noise) -> str | None:
    found = _FORMULA.fullmatch(noise) if isinstance(noise, str) else None
    return found[1] if found else None


def column_of(noise: Noise) -> str | None:
    is_name = isinstance(noise, str) and not (is_constant(noise) or formula_of(noise))
    return str(noise) if is_name else None


@dataclass(frozen=True)
class KnownSds:
    """Each row has its own known sd. A new row whose sd is not given is a typical one."""

    #: Their column, unless they came as an array.
    column: str | None
    #: Their geometric mean in training, which is the family's sigma.
    typical: float

    @classmethod
    def learn(cls, noise: Noise, table: Table, used: Array) -> tuple["KnownSds", Array]:
        """Read the known sds; also give the log of each `used` row's sd over the
        typical one."""
        sds = _positive(noise, table)[used]
        if (missing := np.isnan(sds)).any():
            raise RVMValueError(
                f"noise= has no sd for {located(table.frame.index[used], missing)}. Give one, "
                "or leave those rows out."
            )
        typical = float(f"{np.exp(np.log(sds).mean()):.9g}")
        return cls(column_of(noise), typical), np.log(sds / typical)

    def log_ratios(self, table: Table) -> Array:
        if self.column not in table.positions:
            return np.zeros(len(table.frame))
        return np.nan_to_num(np.log(_positive(self.column, table) / self.typical))


def _positive(noise: Noise, table: Table) -> Array:
    sds = case_weights(noise, table, "noise")
    if (is_zero := sds == 0).any():
        raise RVMValueError(
            f"noise= has an sd of 0 ({located(table.frame.index, is_zero)}). Each must be "
            "above 0."
        )
    return sds
