"""Rank-normalised split R-hat and effective sample sizes (Vehtari et al., 2021).

These are ArviZ's estimators, computed for all parameters at once. ArviZ takes them
one at a time, which on a small data set costs more than the sampling does.
"""

import numpy as np
from scipy import fft, special

from .._support.arrays import Array, row_chunks
from .._support.parallel import on_threads_if_large


def convergence(draws: Array) -> Array:
    """R-hat, bulk ESS and tail ESS, as three rows, from (chain, draw, parameter)."""
    chains, length, size = draws.shape
    parts = list(row_chunks(size, 8 * chains * length))
    results = on_threads_if_large(
        lambda k: _rhat_and_ess(draws[..., parts[k]]), len(parts), draws.size
    )
    return np.hstack([np.empty((3, 0)), *results])


def _rhat_and_ess(draws: Array) -> Array:
    whole, length = np.ascontiguousarray(np.moveaxis(draws, 2, 0)), draws.shape[1]
    half = length // 2
    split = np.concatenate([whole[..., :half], whole[..., length - half :]], axis=1)
    bulk = _normal_scores(split)
    centre = np.median(split, axis=(1, 2), keepdims=True)
    cuts = np.quantile(whole, [0.05, 0.95], axis=(1, 2), keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        rhat = np.maximum(_rhat(bulk), _rhat(_normal_scores(np.abs(split - centre))))
        return np.array([rhat, _ess(bulk), np.minimum(*(_ess(split <= cut) for cut in cuts))])


def _normal_scores(split: Array) -> Array:
    """Normal quantiles of each parameter's ranks; equal draws share their mean rank."""
    flat = split.reshape(len(split), -1)
    size = flat.shape[1]
    by_twice_rank = special.ndtri((np.arange(2 * size) / 2 + 0.625) / (size + 0.25))
    scores, is_edge = np.empty_like(flat), np.ones(size + 1, bool)
    for values, out in zip(flat, scores, strict=True):
        order = np.argsort(values)
        ordered = values[order]
        np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
        edges = np.flatnonzero(is_edge)
        out[order] = by_twice_rank[edges[:-1] + edges[1:] - 1].repeat(edges[1:] - edges[:-1])
    return scores.reshape(split.shape)


def _rhat(split: Array) -> Array:
    length = split.shape[2]
    within = split.var(axis=2, ddof=1).mean(axis=1)
    return np.sqrt((length - 1) / length + split.mean(axis=2).var(axis=1, ddof=1) / within)


def _ess(split: Array) -> Array:
    """Geyer's initial monotone sequence estimator."""
    _, chains, length = split.shape
    means = split.mean(axis=2, keepdims=True)
    padded = fft.next_fast_len(2 * length, real=True)
    spectrum = fft.rfft((split - means).astype(np.float32), padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1, dtype=float)
    covariance = fft.irfft(power, padded)[:, :length] / length
    within = covariance[:, :1] * length / (length - 1)
    rho = 1 - (within - covariance) / (covariance[:, :1] + means.var(axis=1, ddof=1))
    rho[:, 0] = 1
    number = max((length - 1) // 2, 1)
    pairs = rho[:, 0 : 2 * number : 2] + rho[:, 1 : 2 * number : 2]
    ended = pairs <= 0
    ended[:, -1] = True
    last = ended.argmax(axis=1)
    counted = np.arange(number) < last[:, None]
    rows = np.arange(len(rho))
    beyond = rho[rows, 2 * last]
    beyond = np.where(pairs[rows, last] < 0, np.maximum(beyond, 0), beyond)
    time = 2 * (np.minimum.accumulate(pairs, axis=1) * counted).sum(axis=1) + beyond - 1
    size = chains * length
    return np.where(np.isnan(rho[:, 1]), np.nan, size / np.maximum(time, 1 / np.log10(size)))
