"""Fully Bayesian relevance vector machines, with R's formulas and Stan's sampler."""

from . import datasets, paper
from ._api import rvm
from ._compare import compare
from ._engines.posterior import Diagnostics
from ._errors import RVMError, RVMWarning
from ._fit import Fit
from ._report.evaluation import Evaluation
from ._report.loo import Loo
from ._report.summary import Summary
from .kernels import RBF
from .priors import Generic, Hierarchical

__version__ = "0.1.0"

__all__ = [
    "RBF",
    "Diagnostics",
    "Evaluation",
    "Fit",
    "Generic",
    "Hierarchical",
    "Loo",
    "RVMError",
    "RVMWarning",
    "Summary",
    "compare",
    "datasets",
    "paper",
    "rvm",
]
