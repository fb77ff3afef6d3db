"""What is odd about a table, though it can be fitted."""

from collections.abc import Iterator

import numpy as np

from .._basis.checks import constant_terms
from .._design.design import Design
from .._kernel.scaling import varies
from .._model.layout import Role
from .._support.arrays import Array
from .._support.outliers import are_outliers, are_slips
from .._support.wording import listed, located
from .slips import may_have_slips
from .spec import Spec

#: The fewest rows to judge weights by.
_FEWEST_ROWS = 20
#: A column with less of its variance left by the earlier ones is made from them.
_ALIASED = 1e-9


def concerns(spec: Spec, design: Design) -> Iterator[str]:
    """A warning for each."""
    layout = design.encoder.layout
    if 0 < len(constant := constant_terms(design.rows, layout)) < len(layout.terms):
        yield (
            f"Every training row has the same value of {listed(constant)}, so the fit "
            "learns nothing from it."
        )
    if (subjects := design.encoder.subjects) and subjects.term and not subjects.is_modelled:
        yield (
            f"The rows look like visits of {subjects.count:,} subjects, going by "
            f"{subjects.mark}. Validation keeps each whole, but the model takes them as "
            f"independent. To give each an intercept, add {subjects.term} to the formula."
        )
    yield from _of_features(spec, design)
    yield from _of_linear_terms(design)
    yield from _of_response(spec, design)
    yield from _of_weights(spec, design)


def slips_found(design: Design) -> str:
    """The warning that names them, since only the user can tell a slip from a real event."""
    described = _described(design, design.response.name, design.rows.y, design.is_slip)
    return (
        f"The response {described} The features do not explain that, so the fit sets it aside "
        "as a slip. If it is real, name a family, which fits every row."
    )


def _described(design: Design, name: str, values: Array, is_outlier: Array) -> str:
    usual = values[~is_outlier]
    shown = ", ".join(f"{value:.10g}" for value in np.unique(values[is_outlier])[:3])
    return (
        f"{name!r} has {shown} ({located(design.frame.index, is_outlier)}), far from its other "
        f"values, which run from {usual.min():.4g} to {usual.max():.4g}."
    )


def _of_features(spec: Spec, design: Design) -> Iterator[str]:
    layout, rows = design.encoder.layout, design.rows
    outliers_in = {
        j: is_outlier
        for j in np.flatnonzero(~layout.indicator & ~layout.pooled)
        if are_outliers(*rows.known(j, layout)).any()
        and (is_outlier := are_outliers(rows.x[:, j], rows.weight)).any()
    }
    descriptions = (
        _described(design, layout.names[j], rows.x[:, j], outliers_in[j]) for j in outliers_in
    )
    if found := list(dict.fromkeys(descriptions)):
        more = f" So have {len(found) - 3} more columns." if len(found) > 3 else ""
        is_winsorised = spec.kernel is None and spec.basis != "raw"
        is_winsorised &= not layout.role[list(outliers_in)].any()
        taken = (
            " The fit takes such a value as lying just beyond the rest."
            if is_winsorised
            else ""
        )
        yield (
            f"{' '.join(found[:3])}{more}{taken} If it is a slip or a code for a missing "
            "value, correct it or make it NaN."
        )


def _of_linear_terms(design: Design) -> Iterator[str]:
    layout, x = design.encoder.layout, design.rows.x
    is_flag = np.array([term[0].flagged is not None for term in design.encoder.terms], bool)
    linear = np.flatnonzero((layout.role == Role.LINEAR) & ~is_flag[layout.term] & varies(x))
    columns = x[:, linear] - x[:, linear].mean(axis=0)
    columns /= np.linalg.norm(columns, axis=0)
    left, aliased = columns.T @ columns, []
    for k, j in enumerate(linear):  # Each column is swept out of the later ones.
        if left[k, k] < _ALIASED:
            aliased.append(layout.names[j])
        else:
            left = left - np.outer(left[k], left[k]) / left[k, k]
    if aliased:
        yield (
            f"In linear(), {listed(aliased)} can be made exactly from the columns before, so "
            "only the prior tells their coefficients apart. Leave out what is repeated."
        )


def _of_response(spec: Spec, design: Design) -> Iterator[str]:
    family, rows = design.family, design.rows
    if not family.is_quadratic or may_have_slips(spec, design):
        is_outlier = np.zeros(len(rows), bool)
    else:
        is_outlier = are_slips(rows.y - rows.offset, rows.weight)
    if is_outlier.any():
        yield (
            f"The response {_described(design, design.response.name, rows.y, is_outlier)} One "
            f"such value can ruin a fit with family={family.name!r}. Correct it, or use "
            "family='student_t'."
        )


def _of_weights(spec: Spec, design: Design) -> Iterator[str]:
    weight, strata = design.rows.weight, design.strata
    is_reweighted = design.sampling and (
        design.sampling.is_weighted or design.family.is_ordered
    )
    if is_reweighted or (weight == 1).all() or design.weights_of_copies is not None:
        return
    first = np.unique(strata, return_index=True)[1]
    if len(weight) < _FEWEST_ROWS or (weight != weight[first][strata]).any():
        return
    fault = "are all the same" if np.ptp(weight) == 0 else "depend on the class alone"
    column = f" in {spec.weights!r}" if spec.weights else ""
    yield (
        f"The weights{column} {fault}, so they do not look like counts. weights= repeats each "
        "row, which changes how sure the fit is. For survey or balancing weights use "
        "sampling_weights=, and for rows that were sampled by class, prevalence=."
    )
