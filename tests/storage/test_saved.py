import datetime
import hashlib
import io
import json
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from stanrvm import RBF, Generic, RVMError, _limits, kernels, load
from stanrvm._storage import archive, codec
from tests import kept
from tests.examples import expected, quick, responses, run_python

NEW = responses(20, seed=1)
KEPT = kept.FOLDER


def reopened(fit, folder, **options):
    fit.save(folder / "fit.rvm")
    return load(folder / "fit.rvm", **options)


def assert_same(first, second, new=NEW):
    np.testing.assert_array_equal(expected(first, new), expected(second, new))
    pd.testing.assert_frame_equal(first.draws(), second.draws(), check_exact=True)
    pd.testing.assert_frame_equal(first.relevance_vectors, second.relevance_vectors)
    assert (str(first), first.prior, first.classes) == (
        str(second),
        second.prior,
        second.classes,
    )


def test_save_then_load_changes_nothing(each_fit, tmp_path):
    for fit in (each_fit, each_fit.sparsify(2)):
        copy = reopened(fit, tmp_path)
        assert_same(fit, copy)
        assert str(copy.summary()) == str(fit.summary())
        assert copy._posterior.files == fit._posterior.files


def test_every_kernel_and_transform_is_saved(tmp_path):
    kernel = 2 * RBF([1, 2, 3, 4, 5]) * kernels.Linear() + kernels.Matern(1, 2.5)
    kernel += (
        kernels.Polynomial(2)
        + kernels.Sigmoid()
        + kernels.Exponential(1)
        + kernels.LinearSpline()
    )
    terms = (
        "poly(x1, 2) + bs(x2, df=4) + cr(x1, df=3) + scale(x2):region + I(x1 - mean(x1) > 0)"
    )
    fit = quick("gaussian", "nuts", features=terms, kernel=kernel, prior=Generic(2), noise=2)
    assert_same(fit, reopened(fit, tmp_path))
    raw = quick(
        "bernoulli",
        "evidence",
        features="x1 + factor(round(x2 / 50))",
        basis="raw",
        kernel=RBF(1),
        data=responses().assign(x2=lambda d: 20 * d.x2),
    )
    assert_same(raw, reopened(raw, tmp_path))


DAYS = pd.date_range("2026-03-01", periods=90, tz="Europe/Paris", name="day")


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d.convert_dtypes().set_axis(DAYS),
        lambda d: d.convert_dtypes(dtype_backend="pyarrow").set_axis(
            DAYS.tz_localize(None).to_period()
        ),
        lambda d: d.astype(object).set_index([d.kind, d.index]),
        lambda d: d.assign(
            y=pd.Categorical(d.y, ["ok", "unused", "fraud"], True), x2=d.x2.map(Decimal)
        ),
        lambda d: d.assign(
            y=d.y == "ok", region=d.region.replace("east", "\u4e1c\ud800"[:1])
        ).set_axis([f"r{i}" for i in d.index]),
        lambda d: d.assign(y=np.where(d.y == "ok", -1, 1).astype("int8")).set_axis(
            [datetime.date(2026, 1, 1)] * 90
        ),
    ],
)
def test_the_users_own_types_and_index_come_back(change, tmp_path):
    data = change(responses())
    fit = quick("bernoulli", "evidence", data, kernel=RBF(1))
    copy = reopened(fit, tmp_path)
    assert_same(fit, copy, data)
    pd.testing.assert_series_equal(copy.predict(data), fit.predict(data))


def test_a_users_function_is_passed_again_and_checked(tmp_path):
    def mine(a, b):
        return np.cos(a @ b.T)

    fit = quick("gaussian", "evidence", kernel=RBF(1) + mine).sparsify(2)
    for given in (mine, RBF(1) + mine):
        assert_same(fit, reopened(fit, tmp_path, kernel=given))
    with pytest.raises(RVMError, match=r"mine\(\).*load\(path, kernel="):
        load(tmp_path / "fit.rvm")
    with pytest.raises(RVMError, match="not the one"):
        load(tmp_path / "fit.rvm", kernel=lambda a, b: np.sin(a @ b.T))


def test_a_new_process_predicts_with_no_cmdstan_and_no_temporary_folder(fit, tmp_path):
    fit.save(tmp_path / "fit.rvm")
    done = run_python(
        """
import pickle, subprocess, sys, tempfile
from stanrvm import load
from tests.examples import responses
pickle.loads = pickle.load = subprocess.Popen = tempfile.gettempdir = None
print(load("fit.rvm").predict_proba(responses(20, seed=1)).fraud.tolist())
assert "cmdstanpy" not in sys.modules
""",
        cwd=tmp_path,
        STANRVM_CACHE=str(tmp_path / "none"),
        PATH="",
    )
    assert json.loads(done.stdout) == fit.predict_proba(NEW).fraud.tolist()


@pytest.mark.parametrize("path", sorted(KEPT.glob("*.rvm")), ids=lambda path: path.stem)
def test_a_file_of_every_version_still_opens(path):
    fit = load(path, kernel=kept.cosine if "own-function" in path.name else None)
    assert "Leading relevance vectors" in str(fit.summary())
    if path.with_suffix(".txt").exists():
        then = np.loadtxt(path.with_suffix(".txt"))
        np.testing.assert_allclose(expected(fit, kept.ROWS), then, rtol=1e-8)
        return
    now, then = kept.outputs(fit), json.loads(path.with_suffix(".json").read_text("utf-8"))
    assert now["names"] == then["names"]
    for name, values in then["numbers"].items():
        np.testing.assert_allclose(now["numbers"][name], values, 1e-6, 1e-6, err_msg=name)


def test_the_kept_files_cover_every_version_and_every_record():
    manifests = [zipfile.Path(path, "manifest.json").read_text() for path in KEPT.glob("*.rvm")]
    assert {json.loads(text)["version"] for text in manifests} == {
        *range(1, archive.VERSION + 1)
    }
    assert [tag for tag in codec.RECORDS if f'{{"{tag}": {{' not in "".join(manifests)] == []


@pytest.fixture(scope="module")
def saved(fit_of, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "fit.rvm"
    fit_of("categorical", "evidence").save(path)
    return path.read_bytes()


def rewritten(content, change, *, sign=True):
    """The file with `change` applied to its manifest's text."""
    with zipfile.ZipFile(io.BytesIO(content)) as source:
        members = {name: source.read(name) for name in source.namelist()}
    members["manifest.json"] = change(members["manifest.json"].decode()).encode()
    if sign:
        digests = (hashlib.sha256(v).digest() for n, v in members.items() if n != "sha256")
        members["sha256"] = hashlib.sha256(b"".join(digests)).hexdigest()
    with zipfile.ZipFile(result := io.BytesIO(), "w") as target:
        for name, part in members.items():
            target.writestr(name, part)
    return result.getvalue()


def test_a_damaged_file_is_refused_or_still_gives_the_same_fit(saved, fit_of, tmp_path):
    rng, refused = np.random.default_rng(0), 0
    for turn in range(300):
        content, at = bytearray(saved), rng.integers(len(saved))
        content[at] ^= 1 << rng.integers(8)
        (tmp_path / "fit.rvm").write_bytes(content if turn % 4 else saved[:at])
        try:
            fit = load(tmp_path / "fit.rvm")
        except RVMError:
            refused += 1
        else:
            assert fit.draws().equals(fit_of("categorical", "evidence").draws())
    assert refused > 200


@pytest.mark.parametrize(
    ("old", "new", "sign", "message"),
    [
        ('"version": 1', '"version": 99', True, "version 99.*Upgrade"),
        ('"seed": 1', '"seed": 2', False, "checksum"),
        ('{"column": "x1"}', "{\"expression\": \"open('made', 'w')\"}", True, "damaged"),
        ('{"column": "x1"}', '{"expression": "x1.__class__()"}', True, "damaged"),
        ('{"column": "x1"}', '{"expression": "I(x1 + 1)"}', True, "no longer gives"),
        ('{"scaling": {"columns"', '{"os.system": {"columns"', True, "damaged"),
        ('"<f8"', '"|O"', True, "damaged"),
        ('"fit": {', '"fit": ' + "[" * 100_000 + "{", True, "damaged"),
    ],
    ids=range(8),
)
def test_an_edited_file_is_refused_and_runs_nothing(
    saved, old, new, sign, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fit.rvm").write_bytes(
        rewritten(saved, lambda text: text.replace(old, new), sign=sign)
    )
    with pytest.raises(RVMError, match=message):
        load("fit.rvm")
    assert not (tmp_path / "made").exists()


def test_a_file_that_unpacks_past_the_limit_is_refused(saved, fit, tmp_path, monkeypatch):
    (tmp_path / "fit.rvm").write_bytes(saved)
    monkeypatch.setattr(_limits, "UNPACKED_BYTES", 1000)
    for work in (load, fit.save):
        with pytest.raises(RVMError, match="unpacks to"):
            work(tmp_path / "fit.rvm")
    assert (tmp_path / "fit.rvm").read_bytes() == saved
