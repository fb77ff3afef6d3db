"""The leave-one-out estimate of a fit's predictive density."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._arrays import Array
from .._evaluation.loo import LeftOut, standard_error
from .blocks import Block, Facts
from .printable import Printable


@dataclass(frozen=True, repr=False, eq=False)
class Loo(Printable):
    """PSIS leave-one-out.

    Attributes:
        elpd: The sum of the rows' log predictive densities; higher is better.
        se: Its standard error.
        p_loo: The effective number of parameters.
        pointwise: On the training rows' index: `elpd`; the event's `probability`, that of
            the row's own class among many, or a regression's `mean`; and `pareto_k`.
        k_limit: The Pareto k above which a row's estimate is unreliable.
        caveat: A note on the rows above that limit; empty if there are none.
    """

    elpd: float
    se: float
    p_loo: float
    pointwise: pd.DataFrame
    k_limit: float
    caveat: str

    @classmethod
    def _of(cls, left_out: LeftOut, weight: Array, index: pd.Index) -> "Loo":
        scores = left_out.scores
        elpd = weight * scores.log_density
        name = "mean" if scores.are_numeric else "probability"
        columns = {
            "elpd": elpd,
            name: scores.mean if scores.mean.ndim == 1 else np.exp(scores.log_density),
            "pareto_k": left_out.pareto_k,
        }
        return cls(
            float(elpd.sum()),
            standard_error(elpd),
            float(weight @ left_out.log_density_in - elpd.sum()),
            pd.DataFrame(columns, index, copy=True),
            left_out.k_limit,
            left_out.caveat(weight),
        )

    @property
    def pareto_k(self) -> pd.Series:
        """Each training row's Pareto k."""
        return self.pointwise["pareto_k"]

    def _blocks(self) -> Iterator[Block]:
        largest = f"at most {self.pareto_k.max():.2f} (limit {self.k_limit:.2f})."
        yield Facts(
            f"PSIS leave-one-out on {len(self.pointwise):,} rows",
            [
                ("elpd", f"{self.elpd:.1f} (standard error {self.se:.1f})"),
                ("p_loo", f"{self.p_loo:.1f}"),
                ("Pareto k", f"{largest} {self.caveat}"),
            ],
        )
