"""The noise about a mean whose linear() effect is constant, where the true one varies.

The engine fits the noise beside `NuisanceColumns`, which let the effect differ between rows. A
prediction has one coefficient in their place, and so misses each row by more than that noise:
on a cost, by several times as much where the noise is small. So the noise's weights are
refitted to each row's mean squared error: its noise variance plus that squared bias.
"""

from dataclasses import replace

import numpy as np
from scipy import optimize

from .._model.posterior import Draws
from .._support.arrays import Array
from .model_choice import SelectedModel


def with_noise_about_mean(chosen: SelectedModel, draws: Draws, fitted: Array) -> Draws:
    """Refit the noise in `draws`, whose weights are those of the chosen basis alone.

    `fitted` is the posterior mean of phi w with the nuisance columns.
    """
    problem = chosen.selected.problem
    noise, dispersion, ratio = problem.noise, problem.family.dispersion, problem.noise_ratio
    if noise is None or chosen.noise is None or dispersion is None or ratio is None:
        return draws
    scalars, name = {**draws.scalars}, dispersion.name
    weights = np.array([scalars[each].mean() for each in noise.names])
    typical = scalars[name].mean() * ratio * np.exp(-noise.columns @ noise.mode)
    mean = problem.phi @ draws.pooled_w.mean(axis=0)
    variance = (typical * np.exp(noise.columns @ weights)) ** 2 + (fitted - mean) ** 2

    eta = problem.offset + mean
    if problem.groups:
        eta += problem.groups.Z @ draws.b.mean(axis=(0, 1))
    columns = chosen.noise.at_mean(noise.columns, chosen.scale.in_units(eta))
    variance_ratio = variance / (typical * np.exp(columns @ weights)) ** 2
    step = _log_sd_regression(columns * noise.prior_sd, variance_ratio, problem.count)
    scalars[name] = scalars[name] * np.exp(step[0])
    for each, shift in zip(noise.names, step[1:] * noise.prior_sd, strict=True):
        scalars[each] = scalars[each] + shift
    return replace(draws, scalars=scalars)


def _log_sd_regression(columns: Array, squares: Array, count: Array) -> Array:
    """The posterior mode of a regression of a normal's log sd, given the squared residuals.

    The intercept comes first and has a flat prior. The other weights' are standard normal.
    """
    columns = np.c_[np.ones(len(count)), columns]

    def cost(weights: Array) -> tuple[float, Array]:
        logs, shrunk = columns @ weights, np.r_[0, weights[1:]]
        standardised = squares * np.exp(-2 * logs)
        value = count @ (logs + standardised / 2) + shrunk @ shrunk / 2
        return value, columns.T @ (count * (1 - standardised)) + shrunk

    return optimize.minimize(cost, np.zeros(columns.shape[1]), jac=True).x
