"""The health of a run."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from .._support.wording import counted

#: The limits that Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021) recommend.
LARGEST_RHAT = 1.01
SMALLEST_ESS = 400
#: A correction with less would repeat so many draws that the subsample had saved little.
_LEAST_EFFICIENCY = 0.7


@dataclass(frozen=True)
class Correction:
    """The check on draws from a subsample of the rows, reweighted to the full likelihood."""

    rows_sampled: int
    rows: int
    #: The importance weights' effective sample size, as a share of the draws.
    efficiency: float
    pareto_k: float
    k_limit: float

    @property
    def ok(self) -> bool:
        return self.efficiency >= _LEAST_EFFICIENCY and self.pareto_k <= self.k_limit

    def describe(self) -> str:
        return (
            f"sampled on {self.rows_sampled:,} of {self.rows:,} distinct rows, then "
            f"corrected to all by importance resampling (efficiency "
            f"{self.efficiency:.0%}, Pareto k {self.pareto_k:.2f})"
        )


@dataclass(frozen=True)
class Diagnostics:
    """The health of a run, over every parameter.

    `ok` means no divergence, R-hat at most 1.01, and bulk and tail ESS at least 400.
    `earlier` says what was wrong with each run that was discarded for a better one.
    `correction` is the check on a large fit's subsample of rows, which must pass as well.

    Expectation propagation and the evidence engine have no chains: their R-hat and ESS are NaN,
    and `ok` is whether their iterations `settled`.
    """

    divergences: int
    max_rhat: float
    min_ess: float
    earlier: tuple[str, ...] = ()
    correction: Correction | None = None
    settled: bool | None = None

    @classmethod
    def _worst_of(cls, runs: Sequence["Diagnostics"]) -> "Diagnostics":
        """The worst health, for a fit that is made of several runs of one engine."""
        corrections = [run.correction for run in runs if run.correction]
        return cls(
            sum(run.divergences for run in runs),
            float(np.max([run.max_rhat for run in runs])),
            float(np.min([run.min_ess for run in runs])),
            tuple(text for run in runs for text in run.earlier),
            min(corrections, key=lambda check: (check.ok, check.efficiency), default=None),
            None if runs[0].settled is None else all(run.settled for run in runs),
        )

    @property
    def ok(self) -> bool:
        return not self.problems

    @property
    def mixed(self) -> bool:
        """Whether R-hat and ESS pass."""
        return self.max_rhat <= LARGEST_RHAT and self.min_ess >= SMALLEST_ESS

    @property
    def problems(self) -> tuple[str, ...]:
        """Each check that failed, in words."""
        if self.settled is not None:
            return () if self.settled else ("weights or precisions that had not settled",)
        found = []
        if self.divergences:
            found.append(counted(self.divergences, "divergence"))
        if not self.max_rhat <= LARGEST_RHAT:
            found.append(f"R-hat up to {self.max_rhat:.3f} (limit {LARGEST_RHAT})")
        if not self.min_ess >= SMALLEST_ESS:
            found.append(f"ESS down to {np.floor(self.min_ess):.0f} (limit {SMALLEST_ESS})")
        if self.correction and not self.correction.ok:
            found.append("a thinning too coarse to correct")
        return tuple(found)

    def _advice(self, fixed: Collection[str], *, takes_iterations: bool) -> str:
        """The warning for an unhealthy run.

        `fixed` names the sampler's settings that were given.
        """
        if self.settled is not None and takes_iterations:
            remedy = "Raise 'iterations' in control, or use engine='nuts'."
        elif self.settled is not None:
            remedy = "Use engine='nuts', which needs no approximation."
        elif self.correction and not self.correction.ok:
            remedy = "Pass control={'thin_rows': False}."
        elif fixed:
            remedy = f"Leave {', '.join(fixed)} unset, so that the run can be mended."
        elif self.divergences:
            remedy = (
                "Pass control={'adapt_delta': 0.999}, or try engine='ep', which has no chains."
            )
        else:
            remedy = "Ask for more draws=, or try engine='ep', which has no chains."
        tries = f" after {len(self.earlier) + 1} tries" if self.earlier else ""
        return (
            f"The run is unhealthy{tries}: {', '.join(self.problems)}. Its results may be "
            f"wrong. {remedy}"
        )
