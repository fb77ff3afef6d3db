"""The leave-one-out estimate of a fit's predictive density."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from .printable import Printable
from .sections import Facts, Section


@dataclass(frozen=True, repr=False, eq=False)
class Loo(Printable):
    """PSIS leave-one-out or, where that would flatter the fit, cross-validation.

    Attributes:
        elpd: The sum of the rows' log predictive densities; higher is better.
        se: Its standard error.
        p_loo: The effective number of parameters.
        pointwise: On the training rows' index: `elpd`; the event's `probability`, that of
            the row's own class among many, or a regression's `mean`; and `pareto_k`.
        k_limit: The Pareto k above which a row's estimate is unreliable.
        caveat: What the figures are of, and any rows above that limit; often empty.
    """

    elpd: float
    se: float
    p_loo: float
    pointwise: pd.DataFrame
    k_limit: float
    caveat: str

    @property
    def pareto_k(self) -> pd.Series:
        """Each training row's Pareto k."""
        return self.pointwise["pareto_k"]

    def _sections(self) -> Iterator[Section]:
        is_psis = self.pareto_k.notna().any()
        largest = f"at most {self.pareto_k.max():.2f} (limit {self.k_limit:.2f})."
        yield Facts(
            f"{'PSIS leave-one-out' if is_psis else 'Cross-validation'} on "
            f"{len(self.pointwise):,} rows",
            [
                ("elpd", f"{self.elpd:.1f} (standard error {self.se:.1f})"),
                ("p_loo", f"{self.p_loo:.1f}"),
                *([("Pareto k", largest)] if is_psis else []),
                *([("Caveat", self.caveat)] if self.caveat else []),
            ],
        )
