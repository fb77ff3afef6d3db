"""Example data: the paper's simulation, five public imbalanced sets, and five studies.

The imbalanced sets are KEEL's versions (Alcalá-Fdez et al., 2011) of sets from the
UCI Machine Learning Repository. CREDITS.md, beside the files, gives sources and terms.
"""

from importlib.resources import files

import numpy as np
import pandas as pd

from .._support.arguments import one_of, whole

__all__ = ["NAMES", "STUDIES", "credit", "load", "simulate"]

_SOURCES = {
    "yeast3": "K. Nakai, Yeast, doi:10.24432/C5KG68",
    "haberman": "S. Haberman, Haberman's Survival, doi:10.24432/C5XK51",
    "abalone9-18": "W. Nash, T. Sellers, S. Talbot, A. Cawthorn and W. Ford, Abalone, "
    "doi:10.24432/C55C7W",
    "glass2": "B. German, Glass Identification, doi:10.24432/C5WW2P",
    "thyroid": "D. Coomans, in Thyroid Disease, doi:10.24432/C5D010",
}

_STUDIES = {
    "infections": "A. Sommer et al. (1983), The Lancet 322; S. Zeger and M. Karim (1991), JASA "
    "86. From R's gamlss.data (GPL-2 or GPL-3), where it is respInf.",
    "motors": "W. Nelson and G. Hahn (1972), Technometrics 14. From R's survival (LGPL 2 or "
    "later), where it is imotor.",
    "pbc": "The Mayo Clinic's trial in primary biliary cholangitis; T. Therneau and P. "
    "Grambsch (2000), Modeling Survival Data. From R's survival (LGPL 2 or later).",
    "concrete": "I-C. Yeh (1998), Cement and Concrete Research 28; doi:10.24432/C5PK67 (CC BY "
    "4.0). From R's modeldata (MIT).",
    "cracks": "C. J. Lu and W. Meeker (1993), Technometrics 35, from a figure of J. Bogdanoff "
    "and F. Kozin (1985). From R's nlme (GPL 2 or later), where it is Fatigue.",
}

#: The names that `load` and `credit` take: the imbalanced sets, and the studies.
NAMES, STUDIES = tuple(_SOURCES), tuple(_STUDIES)


def load(name: str) -> pd.DataFrame:
    """A public set. Its response, `y`, is 'positive' (the rare class) or 'negative'.

    That of "thyroid" is 'normal', 'hyper' or 'hypo'. The studies have columns of their own,
    which CREDITS.md describes.
    """
    with (files(__name__) / f"{one_of('name', name, NAMES + STUDIES)}.csv").open("rb") as file:
        return pd.read_csv(file)


def credit(name: str) -> str:
    """Whom to cite for a public set."""
    if one_of("name", name, NAMES + STUDIES) in STUDIES:
        return _STUDIES[name]
    return (
        f"{_SOURCES[name]}, UCI Machine Learning Repository "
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
