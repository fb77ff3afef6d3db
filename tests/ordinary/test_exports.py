import warnings

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from stanrvm import RVMError, RVMWarning, rvm
from tests.examples import (
    expected,
)
from tests.ordinary import tables


def largest_gap(formula, training, new, folder, **options):
    """Between ONNX's predictions and the fit's, in sds of those; None if it is not exported."""
    with warnings.catch_warnings(action="ignore", category=RVMWarning):
        fit = rvm(formula, training, engine="ep", draws=25, seed=1, **options)
    try:
        fit.to_onnx(path := folder / "fit.onnx")
    except RVMError as error:
        if "subjects" in str(error):
            return None
        raise
    session = onnxruntime.InferenceSession(path)
    feed = {
        column.name: new[[column.name]].astype(object).fillna("").astype(str).to_numpy(object)
        if "string" in column.type
        else new[[column.name]].to_numpy(float)
        for column in session.get_inputs()
    }
    wanted = expected(fit, new)
    return np.abs(session.run(None, feed)[0][:, 0] - wanted).max() / wanted.std()


def of_case(case, folder):
    made = tables.tables(case)
    new = pd.concat([made.training[:60], made.new[:60]])
    return largest_gap(made.formula, made.training, new, folder, weights=made.weights)


@pytest.mark.parametrize("case", tables.cases_with_quirks()[::40], ids=str)
def test_onnx_agrees_with_the_fit_on_a_sample_of_the_tables(case, tmp_path):
    assert of_case(case, tmp_path) < 1e-4


@pytest.mark.study
@pytest.mark.parametrize("made", [tables.cases, tables.cases_with_quirks])
def test_onnx_agrees_with_the_fit_on_every_table_that_can_be_exported(made, tmp_path):
    gaps = [gap for case in made() if (gap := of_case(case, tmp_path)) is not None]
    assert len(gaps) > len(made()) / 2
    assert np.max(gaps) < 1e-4


@pytest.mark.study
def test_onnx_agrees_with_the_fit_on_panels_and_cycles(tmp_path):
    series = [("y ~ .", *tables.panel(kind, seed)) for kind in tables.PANELS for seed in (0, 1)]
    series += [("y ~ date", *tables.cycle(kind, 0)) for kind in tables.CYCLES]
    assert np.max([largest_gap(*call, tmp_path) for call in series]) < 1e-4
