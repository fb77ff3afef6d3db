"""Reasons, leading relevance vectors and ONNX files.

python -m benchmarks.explaining DATA [--parts cost recurrence onnx]
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from stanrvm import rvm
from stanrvm._api.fit import model_of
from stanrvm._basis.feature_block import whole_kernel

from . import harness, protocol
from .intervals import features, truth

#: A vector's near neighbours are this share of the training rows.
_NEAR = 0.05
_SCORER = """
import sys
sys.modules.update(stanrvm=None, pandas=None, scipy=None)
import numpy, onnxruntime
session = onnxruntime.InferenceSession("fit.onnx")
numpy.save("scores.npy", session.run(None, numpy.load("rows.npy", allow_pickle=True).item())[0])
"""


def cost(family: str, fit: str) -> harness.Record:
    """The time of explain() over that of predict(), for 1,000 rows of 20 columns."""
    rng = np.random.default_rng(0)
    data = features(rng, 1_000, 19)
    y = truth(data) + rng.logistic(size=1_000)
    data["y"] = 1 * (y > 0) if family == "bernoulli" else y
    own = rvm("y ~ .", data, seed=1, engine="evidence" if fit == "evidence" else "nuts")
    own = own.sparsify() if fit == "sparse" else own
    explain, predict = (
        min(timeit.repeat(lambda f=f: f(data), number=1, repeat=3))
        for f in (own.explain, own.predict)
    )
    return {"explain": explain, "predict": predict, "ratio": explain / predict}


def recurrence(path: str) -> harness.Record:
    """Over pairs of ten seeds, the share of one's printed vectors that the other prints too."""
    data, shown = pd.read_csv(path), []
    for seed in range(10):
        model = model_of(fit := rvm("y ~ .", data, seed=seed, progress=False))
        shown.append(list(fit.relevance_vectors.index[:3]))
    kernel = whole_kernel(model.predictor.basis)
    z = kernel.embed(model.predictor.kernel_block.scaling(model.design.rows.x))
    same, near = [], []
    for one, other in itertools.permutations(shown, 2):
        for distances, row in zip(cdist(z[one], z), one, strict=True):
            same.append(row in other)
            near.append(bool((distances[other] <= np.quantile(distances, _NEAR)).any()))
    return {"same": float(np.mean(same)), "near": float(np.mean(near))}


def onnx(path: str) -> harness.Record:
    """The largest error on the test rows, in a process that cannot import stanrvm."""
    train, test = protocol.split(pd.read_csv(path), 0)
    full = rvm("y ~ .", train, seed=0, progress=False)
    found = {}
    for name, fit in (("full", full), ("sparse", full.sparsify())):
        rows = {
            c: test[[c]].to_numpy(float)
            if kind == "number"
            else test[[c]].fillna("").to_numpy(object)
            for c, kind in model_of(fit).design.encoder.kinds.items()
        }
        with tempfile.TemporaryDirectory() as folder:
            fit.to_onnx(file := Path(folder, "fit.onnx"))
            np.save(Path(folder, "rows.npy"), np.array(rows))
            subprocess.run([sys.executable, "-c", _SCORER], cwd=folder, check=True)
            error = np.load(Path(folder, "scores.npy")) - fit.predict_proba(test).to_numpy()
            found |= {name: float(np.abs(error).max()), f"{name} MB": file.stat().st_size / 1e6}
    return found


def main() -> None:
    parser, parts = argparse.ArgumentParser(), ["cost", "recurrence", "onnx"]
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    given, families = parser.parse_args(), ("gaussian", "bernoulli")

    def by_set(work, suite: str) -> pd.DataFrame:
        jobs = [{"path": str(path)} for path in sorted((given.data / suite).glob("*.csv"))]
        table = harness.run(f"explaining-{work.__name__}", work, jobs, 2)
        return table.set_index(table.pop("path").map(lambda path: Path(path).stem))

    if "onnx" in given.parts:
        harness.show("ONNX", by_set(onnx, "field"), 7)
    if "recurrence" in given.parts:
        table = by_set(recurrence, "keel")
        harness.show("Recurrence", pd.concat([table, table.agg(["mean", "min"])]))
    if "cost" in given.parts:
        jobs = [
            {"family": f, "fit": k} for f in families for k in ("full", "sparse", "evidence")
        ]
        harness.show("Cost of explain()", harness.run("explaining-cost", cost, jobs))


if __name__ == "__main__":
    main()
