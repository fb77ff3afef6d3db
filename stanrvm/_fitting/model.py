"""A fitted model, as plain attributes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np

from .._basis.kernel_block import KernelBlock
from .._design.columns import Table
from .._design.design import Design
from .._design.horizon import HorizonDesign
from .._design.response import Classes
from .._families.auxiliary import Auxiliary
from .._model.group_block import group_sds
from .._model.posterior import Posterior
from .._predictive.classifier import Classifier
from .._predictive.decisions import only_for_classes
from .._predictive.extrapolation import ExtrapolationCheck
from .._predictive.predictor import Predictor
from .._predictive.regressor import Regressor
from .._predictive.risk import RiskPredictor
from .._predictive.terms.hyperparameters import KernelDraws
from .._predictive.terms.imputation import Imputations
from .._predictive.terms.tempering import Tempering
from .._support.arguments import one_of
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.progress import shows_bars
from ..priors import Prior
from .digest import Digest
from .response_scale import ResponseScale
from .spec import NEW_LEVELS, Spec


@dataclass(frozen=True)
class Projected:
    """Where a sparsified model came from."""

    #: The model that was sampled.
    reference: Predictor
    #: The mean KL divergence per row from that, and 1 less its ratio to the intercept's own.
    kl: float
    explained: float
    #: The number of vectors that was asked for, if one was.
    size: int | None
    #: The whole of the model that was sampled. No file holds it.
    full: "FittedModel | None" = None
    #: Each vector's relevance, by the terms that selected it. None in a file before format 7.
    relevance: Array | None = None


@dataclass(frozen=True)
class Source:
    """The whole table that a fit was made from, and any weights that came as arrays."""

    table: Table
    arrays: dict[str, Any]


@dataclass(frozen=True, eq=False)
class FittedModel:
    """What `train` makes, `Fit` wraps and a file stores. All is in the response's units."""

    #: None for a file of format 1, which did not keep the arguments.
    spec: Spec | None
    design: Design
    predictor: Predictor
    posterior: Posterior
    #: The prior in force, with every scale filled in; None for the evidence engine.
    prior: Prior | None
    seed: int
    #: How the response was standardised for the engine. None in a file before format 7.
    scale: ResponseScale | None
    projected: Projected | None = None
    #: How the training file was read, if the data came from one.
    how_read: dict[str, Any] = field(default_factory=dict)
    #: No file holds it.
    source: Source | None = None
    #: Only if the training rows are withheld.
    digest: Digest | None = None
    #: The main part's fitted terms by expectation propagation, with a fixed seed. Relevance
    #: vectors are selected by them, so that those depend on the data alone.
    for_selection: Predictor | None = None
    #: If this is the classifier of an event by a time, the model of the lifetimes.
    lifetimes: "FittedModel | None" = None
    #: What `once_per_model` has worked out. A copy made by `replace` starts with nothing.
    cache: dict[Any, Any] = field(default_factory=dict, init=False)

    @property
    def origin(self) -> "FittedModel":
        """The model that was fitted: this one, or that of the lifetimes."""
        return self.lifetimes or self

    def like_own(self, of_origin: Predictor) -> Predictor:
        """Make another predictor of the `origin` predict what this model does."""
        own = self.predictor
        return own.for_lifetimes(of_origin) if isinstance(own, RiskPredictor) else of_origin

    def itself_for(self, purpose: str) -> "FittedModel":
        """This model, unless it only stands for one of lifetimes."""
        if self.lifetimes:
            raise RVMValueError(
                f"{purpose} belongs to the lifetime fit, {self.design.formula!r}, of which "
                "this is at_time(). Call it on that fit."
            )
        return self

    @property
    def reference(self) -> Predictor:
        """The model that was sampled, as its likelihood has the training rows."""
        return self.projected.reference if self.projected else self.predictor.in_sample

    @property
    def source_rows(self) -> tuple[Table, Array]:
        """As much of the user's table as is known, and the training rows in it."""
        training = self.design.training
        if self.source is None or training.positions is None:
            return training.table, np.arange(len(training.rows))
        return self.source.table, training.positions

    @property
    def informative_flags(self) -> list[str]:
        """The columns is.na(x) that were added to the formula, and that predictions go by."""
        encoder, parts = self.design.encoder, self.predictor.parts.values()
        if not (features := encoder.feature_model):
            return []
        terms = filter(None, (part.term(Imputations) for part in parts))
        flags = {int(j) for term in terms for j in features.flag[term.is_learnt] if j >= 0}
        return [encoder.layout.names[j] for j in sorted(flags)]

    @property
    def array_of_weights(self) -> str | None:
        """The argument of `rvm` that was given an array of weights, if one was."""
        design, spec = self.design, self.spec
        if self.digest:
            return self.digest.array_of_weights
        if self.source or spec is None:
            return next(iter(self.source.arrays), None) if self.source else None
        if design.sampling and design.sampling.is_weighted:
            return None if spec.sampling_weights or spec.weights else "sampling_weights"
        weight, strata = design.rows.weight, design.strata
        if design.sampling and design.family.is_ordered:  # Prevalence alone weights each grade.
            weight = weight / weight[np.unique(strata, return_index=True)[1]][strata]
        return "weights" if spec.weights is None and not np.allclose(weight, 1) else None

    @property
    def response_scale(self) -> ResponseScale:
        if self.scale:
            return self.scale
        centred = not self.reference.kernel_block.is_raw
        main = self.predictor.split(self.design.rows)[0]
        return ResponseScale.of(main.rows, main.predictor.family, centred=centred)

    @property
    def parameter_names(self) -> list[str]:
        labels, outputs = self.predictor.basis.labels, self.design.response.output_names
        return self.posterior.draws.names(labels, outputs)

    @property
    def group_sds(self) -> tuple[Auxiliary, ...]:
        return group_sds(self.predictor.basis)

    @property
    def tempering(self) -> Tempering | None:
        return self.predictor.term(Tempering)

    @property
    def kernel_dof(self) -> float:
        """The effective degrees of freedom that learning the kernel has used."""
        return term.uncertainty.dof if (term := self.predictor.term(KernelDraws)) else 0.0

    @property
    def has_kernel(self) -> bool:
        return len(self.predictor.kernel_block.scaling.columns) > 0

    def require_kernel(self, purpose: str) -> None:
        if not self.has_kernel:
            raise RVMValueError(
                f"{purpose} is about relevance vectors, and this fit has none: all its terms "
                "are linear or group terms."
            )

    @property
    def centres_in_use(self) -> Array:
        """Whether each has a weight. The evidence engine prunes some of a raw basis's."""
        kept = self.posterior.draws.kept(self.design.family.outputs)
        return kept[self.predictor.basis.span(KernelBlock.name)]

    @property
    def vectors_kept(self) -> int | None:
        """How many the evidence engine kept; None for any other model."""
        return int(self.centres_in_use.sum()) if self.posterior.trace else None

    def bar_title(self, title: str) -> str:
        """The title of a long wait's bar; empty if the fit is to show none."""
        asked = self.spec.settings.progress if self.spec else None
        return title if shows_bars(asked) else ""

    @cached_property
    def task(self) -> Classifier | Regressor:
        """What makes its predictions."""
        design, response = self.design, self.design.response
        if self.digest:
            check = self.digest.extrapolation
        else:
            check = ExtrapolationCheck.of(design.rows, design.encoder.layout)
        check = replace(check, title=self.bar_title("Predicting"))
        if isinstance(response, Classes):
            return Classifier(self.predictor, response, check)
        return Regressor(self.predictor, check)

    def task_with(self, new_levels: str | None) -> Classifier | Regressor:
        """The task, with new levels treated in this way if one is given."""
        if new_levels is None:
            return self.task
        return _task_with(self, one_of("new_levels", new_levels, NEW_LEVELS))

    def classifier_for(self, purpose: str, new_levels: str | None = None) -> Classifier:
        if isinstance(task := self.task_with(new_levels), Classifier):
            return task
        raise only_for_classes(purpose, self.design.response)

    def lifetimes_for(self, purpose: str, new_levels: str | None) -> Regressor:
        task = self.task_with(new_levels)
        if isinstance(task, Regressor) and self.design.family.has_censoring:
            return task
        raise RVMValueError(
            f"{purpose} is for a response written as Surv(time, event), and this fit has "
            f"family={self.design.family.name!r}."
        )

    def observations_for(self, purpose: str, new_levels: str | None) -> Regressor:
        task, family = self.task_with(new_levels), self.design.family
        if isinstance(task, Regressor) and not family.has_trials:
            return task
        instead = "predict_interval()" if family.has_trials else "predict_proba()"
        raise RVMValueError(
            f"{purpose} is for a response of numbers or lifetimes, and this fit has "
            f"family={family.name!r}. Use {instead}."
        )

    def require_groups(self, purpose: str) -> None:
        if not self.design.encoder.layout.groups:
            raise RVMValueError(
                f"{purpose} is for a formula with a group term, such as (1 | g)."
            )

    def classes_for(self, purpose: str) -> Classes:
        """The response, if it is of classes."""
        if isinstance(response := self.design.response, Classes):
            return response
        raise only_for_classes(purpose, response)

    def require_numbers(self, purpose: str, instead: str) -> None:
        if self.design.family.has_classes:
            raise RVMValueError(f"{purpose} is for a numeric response. Use {instead}().")


_Result = TypeVar("_Result")


def once_per_model(work: Callable[..., _Result]) -> Callable[..., _Result]:
    """Keep a function's result with the model that is its first argument."""

    @wraps(work)
    def kept(model: FittedModel, *arguments: Any) -> _Result:
        if (key := (work, *arguments)) not in model.cache:
            model.cache[key] = work(model, *arguments)
        result: _Result = model.cache[key]
        return result

    return kept


@once_per_model
def at_time(model: FittedModel, time: float) -> FittedModel:
    """The classifier of whether a lifetime has ended by this time."""
    model.lifetimes_for("at_time()", None)
    design = HorizonDesign.of(model.design, time)
    predictor = RiskPredictor.of(model.predictor, design.response, time)
    return replace(model, design=design, predictor=predictor, lifetimes=model)


@once_per_model
def _task_with(model: FittedModel, new_levels: str) -> Classifier | Regressor:
    encoder = replace(model.design.encoder, refuse_new_levels=new_levels == "error")
    return replace(model.task, predictor=replace(model.predictor, encoder=encoder))
