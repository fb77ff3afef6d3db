"""Plots of the draws: their mixing, their prior, and the data that they would make."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._evaluation import model_checks, parameters
from ..._fitting.model import FittedModel
from ..._support.arguments import one_of
from ..._support.errors import RVMValueError
from ..sections import percent
from . import canvas
from .canvas import text

if TYPE_CHECKING:
    from .canvas import Axes

#: As in ArviZ's and bayesplot's rank plots.
_BINS = 20
#: The height of a level histogram of ranks, where chains are 1 apart.
_LEVEL = 0.55


def trace(model: FittedModel, parameter: str | None = None, ax: Axes | None = None) -> Axes:
    if model.posterior.trace:
        table = parameters.trace_table(model).set_index("iteration")
        name = one_of("parameter", parameter or "log_evidence", table.columns.tolist())
        ax = canvas.axes(ax, "The evidence engine's path", "iteration", text(name))
        ax.plot(table[name], marker=".", **canvas.line(0))
        ax.locator_params(axis="x", integer=True)
        return ax
    name, chains = parameters.chains_of(model, parameter)
    title = "Trace of the parameter that mixed worst" if parameter is None else "Trace"
    ax = canvas.axes(ax, title, "draw", text(name))
    for k, chain in enumerate(chains):
        ax.plot(chain, linewidth=0.5, alpha=0.7, label=f"chain {k + 1}", **canvas.line(k))
    if name.startswith("alpha"):
        ax.set_yscale("log")
    return canvas.legend(ax)


def ranks(model: FittedModel, parameter: str | None, ax: Axes | None) -> Axes:
    if model.posterior.diagnostics.settled is not None:
        engine = "The evidence engine" if model.prior is None else "Expectation propagation"
        raise RVMValueError(
            f"{engine} makes independent draws, so this fit has no chains to rank. "
            "fit.diagnostics.ok says whether it settled."
        )
    name, chains = parameters.chains_of(model, parameter)
    edges, histograms = parameters.rank_histograms(chains, _BINS)
    ax = canvas.axes(ax, f"Ranks of {text(name)}", "rank among all draws", "chain")
    for k, heights in enumerate(histograms, 1):
        ax.stairs(
            k + _LEVEL * heights, edges, baseline=k, fill=True, color=canvas.MAIN, alpha=0.7
        )
        ax.axhline(k + _LEVEL, color="black", linestyle=":", linewidth=1)
    ax.set_yticks(range(1, len(chains) + 1))
    return ax


def prior_posterior(model: FittedModel, parameter: str | None, ax: Axes | None) -> Axes:
    name, histograms = model_checks.prior_and_posterior(model, parameter)
    ax = canvas.axes(ax, "Prior and posterior", text(name), "density")
    ax.stairs(*histograms["prior"], label="prior", **canvas.line(1))
    ax.stairs(
        *histograms["posterior"], label="posterior", fill=True, alpha=0.6, color=canvas.MAIN
    )
    return canvas.legend(ax)


def predictive_check(model: FittedModel, prob: float = 0.9, ax: Axes | None = None) -> Axes:
    title, name = "Posterior predictive check", text(model.design.response.name)
    if not model.design.family.has_classes:
        observed, simulated = model_checks.distribution_functions(model)
        ax = canvas.axes(ax, title, name, "share at or below")
        ax.plot(simulated, color=canvas.MAIN, alpha=0.25, linewidth=0.7, label="_")
        ax.plot([], [], color=canvas.MAIN, linewidth=0.7, label="simulated")
        ax.plot(observed, "k", linewidth=2, label="observed")
        return canvas.legend(ax)
    counts = model_checks.class_counts(model, prob)
    ax = canvas.axes(ax, title, name, "rows")
    at, label = range(len(counts)), f"simulated, {percent(prob)} interval"
    ax.bar(at, counts["observed"], 0.6, color="0.8", label="observed")
    ax.vlines(at, counts["lower"], counts["upper"], canvas.MAIN, linewidth=3, label=label)
    ax.set_ylim(0, 1.25 * counts.to_numpy().max())
    canvas.name_ticks(ax.xaxis, list(counts.index))
    return canvas.legend(ax)
