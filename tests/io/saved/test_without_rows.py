import pickle
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

from stanrvm import RVMError, RVMWarning, load, rvm
from stanrvm._api.fit import model_of
from stanrvm._explain.relevance_vectors import relevance_vectors
from tests.examples import covering, expected, responses, shrunk_effects, visited, visits
from tests.kept import FOLDER


def bare(fit, folder):
    fit.save(folder / "bare.rvm", training_rows=False)
    return load(folder / "bare.rvm")


def test_it_predicts_and_explains_as_the_whole_fit_does(each_fit, tmp_path):
    own, data = pickle.loads(pickle.dumps(bare(each_fit, tmp_path))), responses()[:30]
    for ask in (
        lambda fit: fit.predict_interval(data),
        lambda fit: fit.explain(data),
        lambda fit: fit.explain(data, by="vector").T.reset_index(drop=True),
        lambda fit: fit.evaluate(data).overall_intervals,
        lambda fit: fit.relevance_vectors[["x1", "coefficient"]].reset_index(drop=True),
        lambda fit: fit.draws(),
    ):
        pd.testing.assert_frame_equal(ask(own), ask(each_fit))
    assert "without its training rows" in str(own)
    with pytest.warns(RVMWarning, match="too narrow"):
        effects = own.effects(data, terms={"x1": (0, 1)})
    pd.testing.assert_frame_equal(effects, shrunk_effects(each_fit, data, terms={"x1": (0, 1)}))


@pytest.mark.parametrize(
    "method",
    ["summary", "evaluate", "loo", "sparsify", "effects", "plot", "update", "stan_data"],
)
def test_what_needs_the_rows_says_so(fit_of, tmp_path, method):
    with pytest.raises(RVMError, match="saved without them"):
        getattr(bare(fit_of("gaussian", "nuts"), tmp_path), method)()


def test_groups_and_coefficients_are_kept_and_far_rows_warned_of(tmp_path):
    fit, data = visited("weibull", "x1 + linear(arm) + (1 | clinic)"), visits()
    own = bare(fit, tmp_path)
    pd.testing.assert_frame_equal(kept := own.coefficients(), fit.coefficients())
    assert kept.lower.iloc[1] == pytest.approx(fit.draws()[kept.index[1]].quantile(0.05))
    np.testing.assert_array_equal(expected(own, data), expected(fit, data))
    with pytest.warns(RVMWarning, match="outside its range of 'x1'"):
        own.predict(data.assign(x1=30))


def traces(path, values):
    """Which of some numbers a file has, as doubles or as text."""
    with zipfile.ZipFile(path) as archive:
        parts = [archive.read(name) for name in archive.namelist()]
    found = [np.frombuffer(part[: len(part) // 8 * 8], "<f8") for part in parts]
    found += [np.array(re.findall(rb"-?\d+\.\d{8,}", part), float) for part in parts]
    found = np.concatenate(found)
    found = np.r_[-np.inf, np.unique(found[np.abs(found) < 1e9]), np.inf]
    return found[np.searchsorted(found, values - 1e-13)] <= values + 1e-13


@pytest.mark.parametrize(
    ("family", "size"), covering(["gaussian", "bernoulli", "weibull"], [None, 3])
)
@pytest.mark.usefixtures("few_folds")
def test_no_value_of_another_row_is_in_the_file(tmp_path, family, size):
    data = visits(151).assign(x2=lambda d: d.x2.mask(d.index % 15 == 0))
    data.index = pd.CategoricalIndex([f"patient {n:03}" for n in data.index])
    options = {"engine": "nuts", "missing": "keep", "basis": 12}
    fit = visited(family, "x1 + x2 + region + linear(amount)", data, **options)
    fit = fit.sparsify(size) if size else fit
    fit.evaluate()
    fit.save(tmp_path / "whole.rvm")
    bare(fit, tmp_path)
    model, kept = model_of(fit), [*fit.centres.index, *fit.relevance_vectors.index]
    is_other = ~data.index.isin(kept)
    block, x = model.predictor.kernel_block, model.design.rows.x[is_other]
    raw = data.loc[is_other, ["x1", "x2", "amount", "score", "time"]].to_numpy()
    values = np.r_[raw.ravel(), block.scaling(x).ravel(), block.embed(x).ravel()]
    distinct, count = np.unique(values[np.isfinite(values)], return_counts=True)
    centres = np.r_[block.centres.ravel(), relevance_vectors(model).block.centres.ravel()]
    is_apart = np.abs(distinct[:, None] - centres).min(axis=1) > 1e-12
    own = distinct[(count <= 2) & is_apart]
    assert traces(tmp_path / "whole.rvm", own).sum() > 300
    assert not traces(tmp_path / "bare.rvm", own).any()
    with zipfile.ZipFile(tmp_path / "bare.rvm") as archive:
        names = re.findall(rb"patient \d+", b"".join(map(archive.read, archive.namelist())))
    assert not names


def test_text_in_a_file_stays_text(tmp_path):
    data = responses().replace({"region": {"east": "01", "south": "NA", "west": "w"}})
    fit = rvm("cost ~ x1 + region", data, engine="evidence", seed=1)
    data[data.region != "w"].to_csv(tmp_path / "new.csv", index=False)
    own = bare(fit, tmp_path).predict(tmp_path / "new.csv")
    np.testing.assert_allclose(own, fit.predict(data[data.region != "w"]))


def test_a_file_of_format_1_is_refused(tmp_path):
    with pytest.raises(RVMError, match="format 1"):
        bare(load(FOLDER / "1-gaussian-nuts.rvm"), tmp_path)


def test_it_keeps_no_label_or_response_of_any_row(tmp_path):
    table = responses().set_axis([f"PATIENT{i}" for i in range(90)])
    vectors = bare(
        rvm("cost ~ x1 + x2", table, engine="ep", seed=1), tmp_path
    ).relevance_vectors
    assert "PATIENT" not in vectors.to_csv()
    assert "cost" not in vectors
