"""Fully Bayesian relevance vector machines, with R's formulas and Stan's sampler."""

from . import datasets, kernels, paper, plots
from ._api.compare import compare
from ._api.cross_validate import cross_validate
from ._api.fit import Fit
from ._api.load import load
from ._api.rvm import rvm
from ._io.tables.reader import read_table
from ._io.tables.writer import write_table
from ._model.diagnostics import Diagnostics
from ._report.cross_validation import CrossValidation
from ._report.evaluation import Evaluation
from ._report.loo import Loo
from ._report.summary import Summary
from ._support.errors import RVMError, RVMWarning
from ._support.version import __version__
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
