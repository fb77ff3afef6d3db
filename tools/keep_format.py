"""Write the saved fits that the tests keep for the current version of the file format.

    python -m tools.keep_format

Together they hold every record of the format. Each has its predictions beside it.
"""

import sys

import numpy as np
import pandas as pd

from stanrvm import RBF, Fit, kernels
from stanrvm._storage.archive import VERSION
from tests.examples import ROOT, expected, quick, responses

KEPT = ROOT / "tests" / "storage" / "versions"


def fits() -> dict[str, Fit]:
    few = {"data": responses(50), "basis": 4, "draws": 50}
    kernel = 2 * RBF(1) * kernels.Linear() + kernels.Matern(1, 2.5) + kernels.Polynomial(2)
    kernel += kernels.Sigmoid() + kernels.Exponential(1) + kernels.LinearSpline()
    terms = "poly(x1, 2) + bs(x2, df=4) + scale(x2):region + I(x1 - mean(x1) > 0)"
    return {
        "thinned": quick("bernoulli", "nuts", responses(1_600), "x1", basis=2),
        "softmax": quick("categorical", "evidence", **few),
        "gibbs": quick("one_vs_all", "gibbs", prior="generic", **few),
        "kernels": quick("gaussian", "nuts", features=terms, kernel=kernel, **few),
        "sparse": quick("student_t", "nuts", **few).sparsify(2),
    }


if __name__ == "__main__":
    if any(KEPT.glob(f"{VERSION}-*")):
        sys.exit(f"{KEPT} has files of version {VERSION}, and they must never be rewritten.")
    rows = pd.read_csv(KEPT / "rows.csv")
    for name, fit in fits().items():
        fit.save(KEPT / f"{VERSION}-{name}.rvm")
        np.savetxt(KEPT / f"{VERSION}-{name}.txt", expected(fit, rows))
