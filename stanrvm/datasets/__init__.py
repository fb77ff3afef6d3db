"""Example data: the paper's simulation, and five public imbalanced sets.

The public sets are KEEL's versions (Alcalá-Fdez et al., 2011) of sets from the
UCI Machine Learning Repository. CREDITS.md, beside the files, gives sources and terms.
"""

from importlib.resources import files

import numpy as np
import pandas as pd

from .._support.arguments import one_of, whole

__all__ = ["NAMES", "credit", "load", "simulate"]

_SOURCES = {
    "yeast3": "K. Nakai, Yeast, doi:10.24432/C5KG68",
    "haberman": "S. Haberman, Haberman's Survival, doi:10.24432/C5XK51",
    "abalone9-18": "W. Nash, T. Sellers, S. Talbot, A. Cawthorn and W. Ford, Abalone, "
    "doi:10.24432/C55C7W",
    "glass2": "B. German, Glass Identification, doi:10.24432/C5WW2P",
    "thyroid": "D. Coomans, in Thyroid Disease, doi:10.24432/C5D010",
}

#: The names that `load` and `credit` take.
NAMES = tuple(_SOURCES)


def load(name: str) -> pd.DataFrame:
    """A public set. Its response, `y`, is 'positive' (the rare class) or 'negative'.

    That of "thyroid" is 'normal', 'hyper' or 'hypo'.
    """
    with (files(__name__) / f"{one_of('name', name, NAMES)}.csv").open("rb") as file:
        return pd.read_csv(file)


def credit(name: str) -> str:
    """Whom to cite for a public set."""
    return (
        f"{_SOURCES[one_of('name', name, NAMES)]}, UCI Machine Learning Repository "
        "(CC BY 4.0). This version is from KEEL (Alcalá-Fdez et al., 2011), as "
        "redistributed by György Kovács."
    )


def simulate(
    n_positive: int = 30, n_negative: int = 30, *, seed: int | np.random.Generator | None = None
) -> pd.DataFrame:
    """Two normal clouds in the plane, as in Wang, Sun and He's (2.11) and (2.12).

    The columns are `x1`, `x2` and `y`, which is 1 for the tight cloud and -1 otherwise.
    """
    sizes = whole("n_negative", n_negative, 0), whole("n_positive", n_positive, 0)
    rng = np.random.default_rng(seed)
    negative = rng.multivariate_normal([7, 8], [[10, 3], [3, 8]], sizes[0], method="cholesky")
    positive = rng.multivariate_normal([13, 15], [[1, 0], [0, 2]], sizes[1], method="cholesky")
    frame = pd.DataFrame(np.vstack([negative, positive]), columns=["x1", "x2"])
    return frame.assign(y=np.repeat([-1, 1], sizes))
