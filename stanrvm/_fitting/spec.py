"""All that the user asked for, so that a fit can be made again on other rows."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from .. import kernels, priors
from .._basis.checks import checked_size
from .._design import design
from .._design.columns import Table
from .._design.noise import checked as checked_noise
from .._design.response import FAMILIES, ResponseOptions
from .._design.sampling import Prevalence, check_prevalence
from .._design.subject_search import without_subject_column
from .._design.visits import with_subjects
from .._engines.registry import ENGINES
from .._engines.settings import Settings
from .._support.arguments import one_of

MISSING, NEW_LEVELS = ("drop", "error", "keep"), ("error", "neutral")


@dataclass(frozen=True)
class Spec:
    """The arguments of `rvm`, checked. Nothing in it was chosen from the data."""

    formula: str
    prior: priors.Prior
    #: None for the default kernel.
    kernel: kernels.Kernel | None
    basis: str | int
    response: ResponseOptions
    engine: str
    #: The column of case weights, if one was named. An array of them belongs to the data.
    weights: str | None
    missing: str
    new_levels: str
    settings: Settings
    #: As `weights`.
    sampling_weights: str | None
    prevalence: Prevalence | None

    @classmethod
    def checked(
        cls,
        formula: Any,
        *,
        prior: Any,
        kernel: Any,
        basis: Any,
        family: Any,
        event: Any,
        noise: Any,
        engine: Any,
        weights: Any,
        missing: Any,
        new_levels: Any,
        sampling_weights: Any,
        prevalence: Any,
        **settings: Any,
    ) -> "Spec":
        spec = cls(
            formula,
            priors._resolve(prior),
            kernels._resolve(kernel),
            checked_size(basis),
            ResponseOptions(one_of("family", family, FAMILIES), event, checked_noise(noise)),
            one_of("engine", engine, ENGINES),
            weights if isinstance(weights, str) else None,
            one_of("missing", missing, MISSING),
            one_of("new_levels", new_levels, NEW_LEVELS),
            Settings.checked(**settings),
            sampling_weights if isinstance(sampling_weights, str) else None,
            check_prevalence(prevalence),
        )
        ENGINES[spec.engine].check_control(spec.settings.control)
        return spec

    @property
    def size(self) -> int | None:
        """The number of centres, if one was asked for."""
        return self.basis if isinstance(self.basis, int) else None

    @property
    def fixed_for_sampler(self) -> list[str]:
        """The arguments that the user gave and that may keep a run from being healthy."""
        settings, is_default_prior = self.settings, self.prior._is_near_common_precision()
        names = [f"{name}=" for name in ("draws", "warmup") if getattr(settings, name)]
        controls = ("adapt_delta", "max_treedepth", "step_up")
        names += [f"control's {name!r}" for name in controls if name in settings.control]
        return names or ["prior="] * (not is_default_prior) + ["basis="] * (self.basis == "raw")

    def arguments(self) -> dict[str, Any]:
        """What `checked` would make this from, less the formula."""
        settings = self.settings
        timeout = {} if settings.timeout is None else {"timeout": settings.timeout}
        stored_as_given = (
            "prior basis engine weights missing new_levels sampling_weights prevalence"
        )
        return {
            **{name: getattr(self, name) for name in stored_as_given.split()},
            "kernel": self.kernel or "auto",
            **vars(self.response),
            **{
                n: getattr(settings, n)
                for n in ("chains", "warmup", "draws", "seed", "progress")
            },
            "control": {**settings.control, **timeout, "subjects": settings.subjects},
        }

    def encode(
        self, frame: pd.DataFrame, weights: Any = None, sampling_weights: Any = None
    ) -> design.Design:
        """The design of these rows. Weights of either kind stand in for the spec's own."""
        whole = Table.of(frame)
        weights = self.weights if weights is None else weights
        if sampling_weights is None:
            sampling_weights = self.sampling_weights
        parsed = design.parsed_formula(
            self.formula, whole, self.response, weights, sampling_weights
        )
        column, seeks_subjects = None, self.settings.subjects and not parsed.groups
        if seeks_subjects:
            parsed, column = without_subject_column(parsed, whole)
        plain = design.encode(
            parsed,
            whole,
            self.response,
            weights=weights,
            missing=self.missing,
            new_levels=self.new_levels,
            sampling_weights=sampling_weights,
            prevalence=self.prevalence,
        )
        is_papers = self.basis == "raw" or not ENGINES[self.engine].fits_groups
        return (
            with_subjects(plain, parsed, whole, column, is_papers=is_papers)
            if seeks_subjects
            else plain
        )
