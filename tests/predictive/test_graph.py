import numpy as np
import onnxruntime
import pandas as pd

from stanrvm import rvm
from tests.examples import (
    skewed,
)


def test_a_mean_that_depends_on_a_varying_noise_is_the_same_in_a_graph(tmp_path):
    fit = rvm("price ~ x0", skewed(), family="lognormal", noise="~ x1", engine="ep", draws=25)
    rows = pd.DataFrame({"x0": [0.0, 0.0], "x1": [-1.5, 1.5]})
    fit.to_onnx(tmp_path / "fit.onnx")
    feed = {name: rows[[name]].to_numpy() for name in rows}
    quiet, noisy = onnxruntime.InferenceSession(tmp_path / "fit.onnx").run(None, feed)[0][:, 0]
    np.testing.assert_allclose([quiet, noisy], fit.predict(rows), rtol=1e-5)
    assert noisy > 1.3 * quiet
