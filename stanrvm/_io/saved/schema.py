"""The current format: every record and field that a saved fit holds.

The names here are the format. To change one, raise archive.VERSION and add an upgrade.
"""

from dataclasses import fields
from typing import Any

import numpy as np

from ... import kernels, priors
from ..._basis.feature_block import FeatureBlock
from ..._basis.kernel_block import KernelBlock
from ..._basis.noise_basis import NoiseBasis
from ..._design.columns import Table
from ..._design.design import Design, Labelled, Withheld
from ..._design.encoder import Encoder
from ..._design.factors import Factors
from ..._design.feature_model import FeatureModel
from ..._design.grouping import Grouping
from ..._design.noise import KnownSds
from ..._design.response import Classes, Numbers, Response, ResponseOptions
from ..._design.sampling import Sampling
from ..._design.subjects import Subjects, Traits
from ..._design.times import Calendar
from ..._engines.settings import Settings
from ..._families import stored as stored_family
from ..._families.bounds import Bounds
from ..._fitting.digest import Digest, Overview, RelevanceVectors
from ..._fitting.model import FittedModel, Projected
from ..._fitting.response_scale import ResponseScale
from ..._fitting.spec import Spec
from ..._kernel.default_kernel import DefaultKernel
from ..._kernel.derived import (
    ByLevel,
    Combinations,
    LocalKernel,
    PiecewiseLinear,
    Spline,
    StepFunction,
)
from ..._kernel.fitted_kernel import UserKernel
from ..._kernel.pooling import Pooling
from ..._kernel.scaling import Scaling
from ..._kernel.uncertainty import KernelUncertainty, MeanDerivatives
from ..._model.blocks import Basis, Intercept, NormalPrior
from ..._model.diagnostics import Correction, Diagnostics
from ..._model.group_block import GroupBlock
from ..._model.layout import FeatureLayout, GroupTerm
from ..._model.linear_block import LinearBlock
from ..._model.posterior import Draws, Posterior, StanInput, Trace
from ..._model.rows import Rows
from ..._predictive import mixture
from ..._predictive.background import Background
from ..._predictive.extrapolation import ExtrapolationCheck
from ..._predictive.predictor import Predictor
from ..._predictive.scores import Scores
from ..._predictive.terms.term import KINDS
from ..._validation.folds import Folds
from ..._validation.validation import Validation, outcome
from . import expressions
from .records import Converted, OneOf, Record, optional, tuple_of
from .retired import Bumps

Document = dict[str, Any]

# What the user asked for.

_PRIOR = OneOf(
    generic=Record(priors.Generic, "a b"),
    hierarchical=Record(priors.Hierarchical, "c d mu_bounds mu_mean mu_sd tau_scale"),
)
_KERNEL = OneOf(
    rbf=Record(kernels.RBF, "width per_feature"),
    exponential=Record(kernels.Exponential, "width"),
    matern=Record(kernels.Matern, "width nu"),
    linear=Record(kernels.Linear),
    polynomial=Record(kernels.Polynomial, "degree scale offset"),
    sigmoid=Record(kernels.Sigmoid, "scale offset"),
    linear_spline=Record(kernels.LinearSpline),
    constant=Record(kernels.Constant, "value"),
)
_KERNEL.records["sum"] = Record(kernels.Sum, parts=tuple_of(_KERNEL))
_KERNEL.records["product"] = Record(kernels.Product, parts=tuple_of(_KERNEL))
_SPEC = optional(
    Record(
        Spec,
        "formula basis engine weights missing new_levels sampling_weights prevalence",
        prior=_PRIOR,
        kernel=_KERNEL,
        response=Record(ResponseOptions, "family event noise"),
        settings=Record(Settings, "chains warmup draws seed progress control timeout subjects"),
    )
)

# The predictor.

_EXPRESSION = Converted(expressions.write, expressions.read)
_GROUP_TERMS = tuple_of(Record(GroupTerm, "name factor column is_joined"))
_GROUPINGS = tuple_of(Record(Grouping, "levels", variables=tuple_of(_EXPRESSION)))
_LAYOUT = Record(FeatureLayout, "names terms term indicator pooled role", groups=_GROUP_TERMS)
_CALENDAR = Record(Calendar, "kind zone cycles")
_TRAITS = optional(Record(Traits, "columns unit means radius"))
_SUBJECTS = optional(
    Record(Subjects, "count mark correlation is_modelled label term", traits=_TRAITS)
)
_FEATURE_MODEL = optional(
    Record(
        FeatureModel,
        "knots is_share centre unit widening strata term category sources is_filled flag",
        factors=Record(Factors, "loadings unique mean"),
    )
)
_KNOWN_SDS = optional(Record(KnownSds, "column typical"))


def _write_encoder(encoder: Encoder) -> Document:
    """A term lists its variables by their positions."""
    variables = {v: None for term in encoder.terms for v in term}
    position = {variable: number for number, variable in enumerate(variables)}
    return {
        "variables": tuple_of(_EXPRESSION).write(variables),
        "levels": [encoder.levels.get(variable) for variable in variables],
        "terms": [[position[variable] for variable in term] for term in encoder.terms],
        "offsets": tuple_of(_EXPRESSION).write(encoder.offsets),
        "kinds": encoder.kinds,
        "state": encoder.state,
        "layout": _LAYOUT.write(encoder.layout),
        "refuse_new_levels": encoder.refuse_new_levels,
        "calendars": {
            name: _CALENDAR.write(calendar) for name, calendar in encoder.calendars.items()
        },
        "fills": None if encoder.fills is None else list(map(encoder.fills.get, variables)),
        "groupings": _GROUPINGS.write(encoder.groupings),
        "subjects": _SUBJECTS.write(encoder.subjects),
        "known_sds": _KNOWN_SDS.write(encoder.known_sds),
        "feature_model": _FEATURE_MODEL.write(encoder.feature_model),
    }


def _read_encoder(stored: Document) -> Encoder:
    variables = tuple_of(_EXPRESSION).read(stored["variables"])

    def by_variable(values: list[Any]) -> dict[Any, Any]:
        return {
            v: value for v, value in zip(variables, values, strict=True) if value is not None
        }

    return Encoder(
        terms=tuple(tuple(variables[number] for number in term) for term in stored["terms"]),
        offsets=tuple_of(_EXPRESSION).read(stored["offsets"]),
        kinds=stored["kinds"],
        state=stored["state"],
        levels=by_variable(stored["levels"]),
        layout=_LAYOUT.read(stored["layout"]),
        refuse_new_levels=stored["refuse_new_levels"],
        calendars={
            name: _CALENDAR.read(calendar) for name, calendar in stored["calendars"].items()
        },
        fills=None if stored["fills"] is None else by_variable(stored["fills"]),
        groupings=_GROUPINGS.read(stored["groupings"]),
        subjects=_SUBJECTS.read(stored["subjects"]),
        known_sds=_KNOWN_SDS.read(stored["known_sds"]),
        feature_model=_FEATURE_MODEL.read(stored["feature_model"]),
    )


_FAMILY = Converted(stored_family.write, stored_family.read)
_ENCODER = Converted(_write_encoder, _read_encoder)
_RESPONSE = OneOf(
    numbers=Record(
        Numbers,
        "state is_chosen",
        expression=_EXPRESSION,
        family=_FAMILY,
        bounds=Record(Bounds, "low high margin is_rounded"),
    ),
    classes=Record(
        Classes, "state labels positions totals", expression=_EXPRESSION, family=_FAMILY
    ),
)
_SCALING = Record(
    Scaling,
    "columns origin unit is_asinh=bent mean sd low high",
    pooling=optional(Record(Pooling, "columns effects")),
)
_PIECEWISE = Record(PiecewiseLinear, "column knots values rate")
_CURVE = OneOf(spline=Record(Spline, "column limits knots mixing"), piecewise=_PIECEWISE)
_DERIVED = OneOf(
    **_CURVE.records,
    by_level=Record(ByLevel, "column levels", curve=optional(_CURVE)),
    local=Record(LocalKernel, "levels relevance centres", ranks=tuple_of(_PIECEWISE)),
    bumps=Record(Bumps, "column knots mean mixing"),
    step=Record(StepFunction, "column knots heights"),
    combinations=Record(Combinations, "columns axes"),
)
_DEFAULT_KERNEL = Record(
    DefaultKernel, "amplitude relevance scales", derived=tuple_of(_DERIVED)
)
BLOCK = OneOf(
    intercept=Record(Intercept, normal=optional(Record(NormalPrior, "mean sd"))),
    linear=Record(
        LinearBlock,
        "names positions=own mean unit levels level_terms",
        normal=Record(NormalPrior, "mean sd"),
    ),
    groups=Record(GroupBlock, "codes typical_sd origin", terms=_GROUP_TERMS),
    kernel=Record(
        KernelBlock,
        "centres positions mean mixing",
        scaling=_SCALING,
        kernel=OneOf(
            default=_DEFAULT_KERNEL,
            user=Record(UserKernel, "varying by_evidence", kernel=_KERNEL),
        ),
    ),
    features=Record(
        FeatureBlock,
        "positions=own names mean scales",
        scaling=_SCALING,
        kernel=_DEFAULT_KERNEL,
    ),
)
_UNCERTAINTY = Record(
    KernelUncertainty,
    "centres dof=spent derivatives=moves",
    scaling=_SCALING,
    kernel=_DEFAULT_KERNEL,
    derivatives=tuple_of(
        Record(MeanDerivatives, "constant additive interaction=joint mean relevance")
    ),
)
_TEXTS = Converted(lambda texts: texts.tolist(), np.array)
_NOISE = Record(
    NoiseBasis,
    "source term low high centre prior_sd",
    scaling=_SCALING,
    follows=_TEXTS,
    names=_TEXTS,
)
#: What a term's field may hold, beside plain values.
_IN_TERM = OneOf(
    basis=Record(Basis, blocks=tuple_of(BLOCK)),
    scaling=_SCALING,
    uncertainty=_UNCERTAINTY,
    **BLOCK.records,
)
#: A term is stored as all its fields, so a new kind needs nothing here.
_TERM = OneOf(
    **{
        kind: Record(term, **{field.name: _IN_TERM for field in fields(term)})  # type: ignore[arg-type]
        for kind, term in KINDS.items()
    }
)
#: A plain predictor less its encoder and response, which all the parts of a fit share.
_PART = Record(Predictor, "aux levels", terms=tuple_of(_TERM), noise=optional(_NOISE))


def _write_predictor(predictor: Predictor) -> Document:
    return {"parts": tuple_of(_PART).write(predictor.parts.values())}


def _read_predictor(stored: Document, encoder: Encoder, response: Response) -> Predictor:
    pairs = zip(stored["parts"], mixture.part_responses(response), strict=True)
    parts = [_PART.read(part, encoder=encoder, response=of_part) for part, of_part in pairs]
    return mixture.composed(response, parts)


# The training rows, and the run.

_ROWS = Record(Rows, "x offset groups unknown noise_offset y weight")
_DRAWS = Record(Draws, "w alpha scalars b")
_POSTERIOR = Record(
    Posterior,
    "convergence method files statistics",
    draws=_DRAWS,
    diagnostics=Record(
        Diagnostics,
        "divergences max_rhat min_ess earlier settled",
        correction=optional(
            Record(Correction, "rows_sampled rows efficiency pareto_k k_limit")
        ),
    ),
    trace=optional(Record(Trace, "log_evidence size", draws=_DRAWS)),
    stan=optional(Record(StanInput, "code data")),
)
_SCALE = optional(Record(ResponseScale, "origin unit"))
_SAMPLING = optional(Record(Sampling, "expansion prevalence is_weighted column"))
_VALIDATION = optional(
    Record(
        Validation,
        "method",
        folds=Record(Folds, "position fold weight"),
        scores=Record(Scores, "mean link log_density cdf survival crps"),
    )
)
_DIGEST = optional(
    Record(
        Digest,
        "centres relevance labels array_of_weights",
        vectors=optional(
            Record(RelevanceVectors, "table columns intercept weights", block=BLOCK)
        ),
        overview=Record(Overview, "title items"),
        extrapolation=Record(ExtrapolationCheck, "low high", scaling=_SCALING),
        background=Record(Background, "values turn weight baseline centre"),
    )
)


def write(model: FittedModel) -> Document:
    design, sparse = model.design, model.projected
    shared = {
        "encoder": _ENCODER.write(design.encoder),
        "response": _RESPONSE.write(design.response),
    }
    return {
        "spec": _SPEC.write(model.spec),
        "predictor": shared | _write_predictor(model.predictor),
        "training": {
            "formula": design.formula,
            "frame": design.frame if design.has_rows else None,
            "rows": _ROWS.write(design.rows) if design.has_rows else None,
            "digest": _DIGEST.write(model.digest),
            "dropped": design.dropped,
            "slips": list(design.slips),
            "how_read": model.how_read,
            "sampling": _SAMPLING.write(design.sampling),
        },
        "posterior": _POSTERIOR.write(model.posterior),
        "prior": _PRIOR.write(model.prior),
        "seed": model.seed,
        "scale": _SCALE.write(model.scale),
        "projected": sparse and {
            "reference": _write_predictor(sparse.reference),
            "kl": sparse.kl,
            "explained": sparse.explained,
            "size": sparse.size,
            "relevance": sparse.relevance,
        },
        "for_selection": optional(_PART).write(model.for_selection),
        "validation": _VALIDATION.write(outcome(model).validation),
    }  # fmt: skip


def read_predictor(stored: Document) -> Predictor:
    """Read a predictor from a document's "predictor" alone."""
    encoder, response = _ENCODER.read(stored["encoder"]), _RESPONSE.read(stored["response"])
    return _read_predictor(stored, encoder, response)


def read(document: Document) -> FittedModel:
    predictor, training = read_predictor(document["predictor"]), document["training"]
    encoder, response = predictor.encoder, predictor.response
    labelled: Labelled | Withheld = Withheld()
    if training["digest"] is None:
        labelled = Labelled(Table.of(training["frame"]), _ROWS.read(training["rows"]))
    if sparse := document["projected"]:
        reference = _read_predictor(sparse["reference"], encoder, response)
        sparse = Projected(
            reference,
            sparse["kl"],
            sparse["explained"],
            sparse["size"],
            None,
            sparse["relevance"],
        )
    if for_selection := document["for_selection"]:
        for_selection = _PART.read(
            for_selection, encoder=encoder, response=mixture.part_responses(response)[0]
        )
    sampling = _SAMPLING.read(training["sampling"])
    model = FittedModel(
        spec=_SPEC.read(document["spec"]),
        design=Design(
            training["formula"],
            encoder,
            response,
            labelled,
            training["dropped"],
            sampling,
            tuple(training["slips"]),
        ),
        predictor=predictor,
        posterior=_POSTERIOR.read(document["posterior"]),
        prior=_PRIOR.read(document["prior"]),
        seed=document["seed"],
        scale=_SCALE.read(document["scale"]),
        projected=sparse,
        how_read=training["how_read"],
        digest=_DIGEST.read(training["digest"]),
        for_selection=for_selection,
    )
    outcome(model).validation = _VALIDATION.read(document["validation"])
    return model
