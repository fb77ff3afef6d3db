"""Noise that varies, in arrays: the linear predictor of the log of a family's dispersion."""

from dataclasses import dataclass

from .._support.arrays import Array


@dataclass(frozen=True)
class NoiseTerms:
    """A row's dispersion is a typical row's times exp(columns v), with v ~ Normal(0, prior_sd).

    v's approximate posterior has mean `mode`, and covariance root' root.
    """

    #: Of the weights v, as the draws have them.
    names: tuple[str, ...]
    columns: Array
    prior_sd: Array
    mode: Array
    root: Array
