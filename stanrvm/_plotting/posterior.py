"""The draws themselves: their mixing, their prior, and the data that they would make."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._arguments import between, one_of
from .._arrays import Array
from .._errors import RVMValueError
from .._evaluation.intervals import central
from .._evaluation.parameters import output_names
from .._evaluation.prior_draws import prior_draws
from .._report.blocks import percent
from . import canvas
from .canvas import text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .._fit import Fit

_REPLICATES, _CURVES, _BINS = 400, 40, 20


def _parameter(fit: Fit, name: str | None) -> tuple[str, Array]:
    """Its (chain, draw) values; by default those of the one that mixed worst."""
    posterior = fit._posterior
    names = posterior.draws.names(output_names(fit._design.response))
    if name is None:
        name = names[
            int(np.nan_to_num(posterior.convergence[1:].min(axis=0), nan=np.inf).argmin())
        ]
    return name, posterior.draws.stacked()[..., names.index(one_of("parameter", name, names))]


def trace(fit: Fit, parameter: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Each chain's draws, by default of the parameter that mixed worst.

    For the evidence engine it is a column of `Fit.trace`, by default the log evidence.
    """
    if fit._posterior.path:
        table = fit.trace().set_index("iteration")
        name = one_of("parameter", parameter or "log_evidence", table.columns.tolist())
        ax = canvas.axes(ax, "The evidence engine's path", "iteration", text(name))
        ax.plot(table[name], marker=".", **canvas.line(0))
        ax.locator_params(axis="x", integer=True)
        return ax
    name, chains = _parameter(fit, parameter)
    title = "Trace" + " of the parameter that mixed worst" * (parameter is None)
    ax = canvas.axes(ax, title, "draw", text(name))
    for k, chain in enumerate(chains):
        ax.plot(chain, linewidth=0.5, alpha=0.7, label=f"chain {k + 1}", **canvas.line(k))
    if name.startswith("alpha"):
        ax.set_yscale("log")
    return canvas.legend(ax)


def ranks(fit: Fit, parameter: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Each chain's ranks among all the draws. Chains that agree have level histograms."""
    if fit.diagnostics.settled is not None:
        raise RVMValueError("The evidence engine has no chains to rank. Use trace().")
    name, chains = _parameter(fit, parameter)
    ax = canvas.axes(ax, f"Ranks of {text(name)}", "rank among all draws", "chain")
    edges = np.linspace(0.5, chains.size + 0.5, _BINS + 1)
    for k, own in enumerate(
        pd.Series(chains.ravel()).rank().to_numpy().reshape(chains.shape), 1
    ):
        heights = 0.55 * np.histogram(own, edges)[0] * _BINS / len(own)
        ax.stairs(k + heights, edges, baseline=k, fill=True, color=canvas.MAIN, alpha=0.7)
        ax.axhline(k + 0.55, color="black", linestyle=":", linewidth=1)
    ax.set_yticks(range(1, len(chains) + 1))
    return ax


def prior_posterior(fit: Fit, parameter: str | None = None, *, ax: Axes | None = None) -> Axes:
    """One parameter's prior beside its posterior; by default the first in `Fit.draws`."""
    if fit.prior is None or fit._projected:
        raise RVMValueError(
            "Only a sampled fit, before sparsify(), has a prior for its parameters. Use "
            "predictive_check()."
        )
    first = fit._posterior.draws.names(output_names(fit._design.response))[0]
    name, chains = _parameter(fit, parameter or first)
    samples = [prior_draws(name, fit.prior, fit._design, fit._basis), chains.ravel()]
    if name.startswith("alpha"):
        name, samples = f"log {name}", [np.log(np.maximum(each, 1e-300)) for each in samples]
    ax = canvas.axes(ax, "Prior and posterior", text(name), "density")
    ends = [np.quantile(samples[0], [0.025, 0.975]), np.quantile(samples[1], [0.001, 0.999])]
    spans = (np.min(ends), np.max(ends)), (ends[1][0], ends[1][1])
    for k, (label, values) in enumerate(zip(("prior", "posterior"), samples, strict=True)):
        counts, edges = np.histogram(values, 30 if k else 60, spans[k])
        style = {"fill": True, "alpha": 0.6, "color": canvas.MAIN} if k else canvas.line(1)
        ax.stairs(counts / np.diff(edges) / len(values), edges, label=label, **style)
    return canvas.legend(ax)


def predictive_check(fit: Fit, *, prob: float = 0.9, ax: Axes | None = None) -> Axes:
    """The training responses beside responses simulated from the fit.

    For classes it compares each one's count; for a regression, the distribution.
    """
    prob, model, rows = between("prob", prob, 0, 1), fit._own, fit._design.rows
    model = model.thinned(_REPLICATES if fit.classes else _CURVES)
    rng, name = np.random.default_rng(0), text(fit._design.response.name)
    parts = ((rows.weight[at], model.simulated(f, rng)) for at, f in model.link_draws(rows.x))
    if not fit.classes:
        reach = np.ptp(rows.y) / 10
        grid = np.linspace(rows.y.min() - reach, rows.y.max() + reach, 150)
        below = sum(np.array([weight @ (made <= v) for v in grid]) for weight, made in parts)
        ax = canvas.axes(ax, "Posterior predictive check", name, "share at or below")
        ax.plot(grid, below / rows.weight.sum(), color=canvas.MAIN, alpha=0.25, linewidth=0.7)
        ax.plot([], [], color=canvas.MAIN, linewidth=0.7, label="simulated")
        seen = [np.average(rows.y <= v, weights=rows.weight) for v in grid]
        ax.plot(grid, seen, "k", linewidth=2, label="observed")
        return canvas.legend(ax)
    task = fit._task.classifier("predictive_check")
    codes = task.response.codes
    counts = np.sum([[weight @ (made == k) for k in codes] for weight, made in parts], axis=0)
    ax = canvas.axes(ax, "Posterior predictive check", name, "rows")
    at, label = np.arange(len(codes)), f"simulated, {percent(prob)} interval"
    ax.bar(at, task.totals[codes], 0.6, color="0.8", label="observed")
    lower, upper = central(counts, prob, 1)
    ax.vlines(at, lower, upper, canvas.MAIN, linewidth=3, label=label)
    ax.set_ylim(0, 1.25 * max(upper.max(), task.totals.max()))
    canvas.name_ticks(ax.xaxis, list(fit.classes))
    return canvas.legend(ax)
