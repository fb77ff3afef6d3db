"""Fully Bayesian relevance vector machines, with R's formulas and Stan's sampler."""

from . import datasets, kernels, paper, plots
from ._api import rvm
from ._compare import compare
from ._engines.posterior import Diagnostics
from ._errors import RVMError, RVMWarning
from ._fit import Fit
from ._load import load
from ._reading.reader import read_table
from ._report.evaluation import Evaluation
from ._report.loo import Loo
from ._report.summary import Summary
from ._report.validation import CrossValidation
from ._validation import cross_validate
from ._version import __version__
from ._writing import write_table
from .kernels import RBF
from .priors import Generic, Hierarchical

__all__ = [
    "RBF",
    "CrossValidation",
    "Diagnostics",
    "Evaluation",
    "Fit",
    "Generic",
    "Hierarchical",
    "Loo",
    "RVMError",
    "RVMWarning",
    "Summary",
    "__version__",
    "compare",
    "cross_validate",
    "datasets",
    "kernels",
    "load",
    "paper",
    "plots",
    "read_table",
    "rvm",
    "write_table",
]
