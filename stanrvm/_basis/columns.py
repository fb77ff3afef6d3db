"""From plain kernel columns to the columns that an engine is given."""

from dataclasses import dataclass, replace

import numpy as np

from .._arrays import Array, row_chunks
from .._families.family import Family
from .._features import Rows
from .._model import Likelihood
from .basis import Basis


@dataclass(frozen=True)
class Choice:
    """A basis, its likelihood, and the log precision that the evidence favours."""

    basis: Basis
    likelihood: Likelihood
    log_alpha: float


def row_norm(likelihood: Likelihood) -> float:
    """The root mean squared norm of the rows of the shrunk columns."""
    shrunk = likelihood.phi[:, bool(likelihood.intercepts) :]
    squares = np.einsum("ij,ij->i", shrunk, shrunk)
    return max(float(np.sqrt(np.average(squares, weights=likelihood.count))), 1e-8)


def _centred(plain: Basis, rows: Rows) -> tuple[Array, Array, Array]:
    """Phi with its kernel columns centred; their means; each row's share of the weight."""
    phi, share = plain(rows.x), rows.weight / rows.weight.sum()
    mean = (share @ phi)[1:]
    phi[:, 1:] -= mean
    return phi, mean, share


def decorrelated(plain: Basis, rows: Rows, family: Family) -> Choice:
    """Kernel columns centred, times K(centres, centres)^(-1/2), with unit row norm.

    Independent weights on these columns give the function the kernel's own covariance.
    The symmetric root keeps each column closest to its own centre's. A kernel that may be
    indefinite has no such root; that of the columns' own covariance stands in for K.
    """
    phi, mean, share = _centred(plain, rows)
    chunks = list(row_chunks(*phi.shape))
    if plain.kernel.is_definite:
        strengths, axes = np.linalg.eigh(plain.kernel(plain.centres, plain.centres))
    else:
        squares = sum((phi[c, 1:].T * share[c]) @ phi[c, 1:] for c in chunks)
        strengths, axes = np.linalg.eigh(squares)
        strengths = np.sqrt(np.maximum(strengths, 1e-14 * strengths.max()))
    mixing = axes / np.sqrt(np.maximum(strengths, 1e-10 * strengths.max() + 1e-300)) @ axes.T
    for part in chunks:
        phi[part, 1:] = phi[part, 1:] @ mixing
    likelihood = Likelihood.with_intercept(phi, rows.y, rows.weight, family)
    norm = row_norm(likelihood)
    phi[:, 1:] /= norm
    basis = replace(plain, mean=mean, mixing=mixing / norm)
    return Choice(basis, likelihood, -2 * np.log(norm))


def standardised(plain: Basis, rows: Rows, family: Family) -> Choice:
    """Each kernel column centred and scaled alone, so that any can be left out."""
    phi, mean, share = _centred(plain, rows)
    spread = np.sqrt(np.einsum("i,ij,ij->j", share, phi, phi))[1:]
    scale = np.where(spread > 1e-12 * np.abs(mean) + 1e-150, 1 / (spread + 1e-300), 0)
    phi[:, 1:] *= scale
    likelihood = Likelihood.with_intercept(phi, rows.y, rows.weight, family)
    return Choice(replace(plain, mean=mean, mixing=scale), likelihood, 0.0)
