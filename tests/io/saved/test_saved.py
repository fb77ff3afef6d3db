import dataclasses
import datetime
import hashlib
import io
import json
import pickle
import pickletools
import warnings
import zipfile
from contextlib import nullcontext
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from stanrvm import RBF, Fit, Generic, RVMError, RVMWarning, kernels, load
from stanrvm._api.fit import model_of
from stanrvm._design.columns import Table
from stanrvm._fitting.train import train
from stanrvm._formula import syntax
from stanrvm._formula.formula import parse
from stanrvm._io.saved import archive, expressions, schema, version_1, version_5
from stanrvm._io.saved.records import OneOf, Record
from stanrvm._predictive.terms.residual import NystromResidual
from stanrvm._support import limits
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
        summary = str(fit.summary())
        copy = reopened(fit, tmp_path)
        assert_same(fit, copy)
        assert str(copy.summary()) == summary
        assert model_of(copy).posterior.files == model_of(fit).posterior.files


@pytest.mark.parametrize(
    "case", [("bernoulli", "nuts"), ("gaussian", "evidence")], ids="-".join
)
@pytest.mark.usefixtures("few_folds")
def test_a_fit_that_is_saved_before_its_validation_gives_the_same_afterwards(case, tmp_path):
    fit = quick(*case).sparsify(2)
    assert str(reopened(fit, tmp_path).summary()) == str(fit.summary())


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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(KEPT.glob("*.rvm")), ids=lambda path: path.stem)
def test_a_file_of_every_version_still_opens(path):
    fit = load(path, kernel=kept.cosine if "own-function" in path.name else None)
    assert fit.formula in " ".join(str(fit).split())
    if path.with_suffix(".txt").exists():
        then = np.loadtxt(path.with_suffix(".txt"))
        np.testing.assert_allclose(expected(fit, kept.ROWS), then, rtol=1e-8)
        return
    now, then = kept.outputs(fit), json.loads(path.with_suffix(".json").read_text("utf-8"))
    assert now["names"] == then["names"]
    for name, values in then["numbers"].items():
        np.testing.assert_allclose(now["numbers"][name], values, 1e-6, 1e-6, err_msg=name)


#: A summary refits every fold, so one file stands for each way that a summary is made.
@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        *("1-bernoulli-nuts", "1-gaussian-evidence", "1-categorical-sparse"),
        *(
            "5-steps-and-contrasts",
            "5-one_vs_all-evidence",
            "5-weibull-groups",
            "5-linear-only",
        ),
    ],
)
def test_an_old_file_gives_a_summary(name):
    fit = load(KEPT / f"{name}.rvm")
    is_too_sure = model_of(fit).spec is None and fit.prior is None
    with pytest.warns(RVMWarning, match="too narrow") if is_too_sure else nullcontext():
        summary = str(fit.summary())
    assert ("Relevance vectors" in summary) == model_of(fit).has_kernel


@pytest.mark.parametrize("path", sorted(KEPT.glob("1-*.rvm")), ids=lambda path: path.stem)
def test_an_upgraded_fit_is_saved_again_whole(path, tmp_path):
    kernel = kept.cosine if "own-function" in path.name else None
    fit = load(path, kernel=kernel)
    assert model_of(fit).spec is None
    assert kept.outputs(reopened(fit, tmp_path, kernel=kernel)) == kept.outputs(fit)


def test_an_upgraded_fit_states_the_priors_that_training_gives():
    for family in ("bernoulli", "categorical", "one_vs_all", "gaussian", "student_t"):
        old = model_of(load(KEPT / f"1-{family}-nuts.rvm")).predictor.basis["intercept"]
        new = model_of(quick(family, "evidence", responses(50))).predictor.basis["intercept"]
        np.testing.assert_allclose(old.prior.mean, new.prior.mean, 1e-7)
        np.testing.assert_allclose(old.prior.sd, new.prior.sd, 1e-7)


def records(form, seen):
    """Every Record that a form of the schema can reach."""
    if id(form) not in seen:
        seen[id(form)] = form
        inner = [*getattr(form, "fields", {}).values(), *getattr(form, "records", {}).values()]
        closures = getattr(getattr(form, "read", None), "__closure__", None) or ()
        for each in inner + [cell.cell_contents for cell in closures]:
            records(each, seen)
    return [each for each in seen.values() if isinstance(each, Record)]


def test_the_schema_names_every_field_of_what_it_stores():
    """A new field must be added to the format, with an upgrade, or be listed here."""
    unstored = {
        "Predictor": {
            "encoder",
            "response",
        },
        "Posterior": {"columns"},
        "ExtrapolationCheck": {"title"},
    }
    unstored["Settings"] = {"deadline"}
    seen = {}
    for form in vars(schema).values():
        found = records(form, seen)
    assert len(found) > 30
    for record in found:
        names = {field.name for field in dataclasses.fields(record.kind)}
        assert names - set(record.fields) == unstored.get(record.kind.__name__, set())


def test_the_kept_files_cover_every_version_and_every_kind_of_record():
    manifests = [zipfile.Path(path, "manifest.json").read_text() for path in KEPT.glob("*.rvm")]
    assert {json.loads(text)["version"] for text in manifests} == {1, 5, 6, archive.VERSION}
    seen = {}
    for form in vars(schema).values():
        records(form, seen)
    kinds = [kind for form in seen.values() if isinstance(form, OneOf) for kind in form.records]
    assert len(kinds) > 15
    assert [kind for kind in kinds if f'"kind": "{kind}"' not in "".join(manifests)] == []


@pytest.mark.parametrize("engine", ["evidence", "nuts"])
def test_a_loaded_fit_holds_its_arguments_and_can_be_trained_again(engine, tmp_path):
    data = responses().assign(n=np.arange(90) % 3)
    options = {"kernel": 2 * RBF(), "prior": Generic(4), "weights": "n", "event": "ok"}
    fit = quick("bernoulli", engine, data, ". - kind - cost - calls", **options)
    model = model_of(reopened(fit, tmp_path))
    assert model.spec == model_of(fit).spec
    assert (model.spec.kernel, model.spec.weights) == (2 * RBF(), "n")
    assert Fit(train(model.spec, model.design)).draws().equals(fit.draws())


def test_the_stored_predictor_needs_no_training_rows_and_no_rule_of_training(monkeypatch):
    data = responses(12)
    fit = quick("gaussian", "nuts", data, kernel=RBF(0.5), basis=12)
    document = schema.write(model_of(fit))
    monkeypatch.setattr(NystromResidual, "of", pytest.fail)
    monkeypatch.setattr(syntax.ast, "parse", pytest.fail)
    monkeypatch.setattr(np.random, "default_rng", pytest.fail)
    predictor = schema.read_predictor(document["predictor"])
    given = predictor.given(predictor.encoder.encode(Table.of(NEW)))
    eta, upper = given.eta, np.quantile(given.observations, 0.95, axis=1)
    monkeypatch.undo()
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_array_equal(upper, fit.predict_interval(NEW).upper)
    assert (
        np.abs(eta - predictor.in_sample.link(predictor.encoder.encode(Table.of(NEW)))).max()
        > 1
    )


def test_every_operator_of_a_formula_is_stored(tmp_path):
    terms = (
        "I(-x1 + +x2 * 2 - x1 / 3 + x2^2 + x2 %% 2 + x2 %/% 2) + I(x1.mean() - log(x2, base=3))"
        " + I(!(x1 < 0) & x2 >= 2 | x1 > 1 & x2 <= 4 | x1 == 0) + offset(x1 / 2)"
        " + I(region %in% c('east', 'west') & region != 'south' & TRUE)"
    )
    fit = quick("gaussian", "evidence", features=terms)
    assert_same(fit, reopened(fit, tmp_path))


def test_a_pickle_names_nothing_of_ours_but_the_public_class(each_fit):
    words = [
        arg
        for op, arg, _ in pickletools.genops(pickle.dumps(each_fit, 2))
        if op.name == "GLOBAL"
    ]
    assert {word for word in words if not word.startswith(("_codecs", "__builtin__"))} == {
        "stanrvm Fit"
    }


@pytest.mark.parametrize("path", sorted(KEPT.glob("*.pickle")), ids=lambda path: path.stem)
def test_a_kept_pickle_still_opens(path):
    fit = pickle.loads(path.read_bytes())
    assert kept.outputs(fit) == kept.outputs(load(path.with_suffix(".rvm")))


class Mine(kernels.Linear):
    """A subclass, which no file can hold."""


def test_a_pickle_keeps_the_users_own_objects_and_a_file_refuses_them(tmp_path):
    data = responses().set_axis([range(n) for n in range(90)])
    for options in ({"kernel": Mine()}, {"data": data}):
        fit = quick("bernoulli", "evidence", **options)
        assert_same(fit, pickle.loads(pickle.dumps(fit)))
        with pytest.raises(RVMError, match="Cannot save a"):
            fit.save(tmp_path / "fit.rvm")
    fit = quick("bernoulli", "evidence", kernel=RBF(1) + kept.cosine)
    assert_same(fit, pickle.loads(pickle.dumps(fit)))


def test_a_pickle_of_a_newer_format_is_refused(fit_of, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "VERSION", 99)
        content = pickle.dumps(fit_of("bernoulli", "evidence"))
    with pytest.raises(RVMError, match=r"version 99.*Upgrade"):
        pickle.loads(content)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "fit.rvm"
    quick("categorical", "evidence").save(path)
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


X1 = '["column", "x1"]'


@pytest.mark.parametrize(
    ("version", "old", "new", "sign", "message"),
    [
        (1, '"version": 1', '"version": 99', True, "version 99.*Upgrade"),
        (1, '"seed": 1', '"seed": 2', False, "checksum"),
        (1, '{"column": "x1"}', "{\"expression\": \"open('made', 'w')\"}", True, "damaged"),
        (1, '{"column": "x1"}', '{"expression": "x1.__class__()"}', True, "damaged"),
        (1, '{"column": "x1"}', '{"expression": "I(x1 + 1)"}', True, "no longer gives"),
        (1, '{"composite": {', '{"os.system": {', True, "damaged"),
        (1, '"<f8"', '"|O"', True, "damaged"),
        (1, '"fit": {', '"fit": ' + "[" * 100_000 + "{", True, "damaged"),
        (5, '"version": 5', '"version": 99', True, "version 99.*Upgrade"),
        (5, '"seed": 1', '"seed": 2', False, "checksum"),
        (
            5,
            X1,
            '["call", ["function", "open"], [["constant", "made"], ["constant", "w"]], []]',
            True,
            "damaged",
        ),
        (5, X1, f'["call", ["method", {X1}, "__class__"], [], []]', True, "damaged"),
        (5, X1, f'["+", {X1}, ["constant", 1]]', True, "no longer gives"),
        (5, '"kind": "default"', '"kind": "os.system"', True, "damaged"),
        (5, '{"$array"', '{"$os.system"', True, "damaged"),
        (5, '"<f8"', '"|O"', True, "damaged"),
    ],
    ids=range(16),
)
def test_an_edited_file_is_refused_and_runs_nothing(
    version, old, new, sign, message, tmp_path, monkeypatch
):
    saved = (KEPT / f"{version}-categorical-evidence.rvm").read_bytes()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fit.rvm").write_bytes(
        rewritten(saved, lambda text: text.replace(old, new), sign=sign)
    )
    with pytest.raises(RVMError, match=message):
        load("fit.rvm")
    assert not (tmp_path / "made").exists()


def test_a_file_that_unpacks_past_the_limit_is_refused(saved, fit, tmp_path, monkeypatch):
    (tmp_path / "fit.rvm").write_bytes(saved)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    for work in (load, fit.save):
        with pytest.raises(RVMError, match="unpacks to"):
            work(tmp_path / "fit.rvm")
    assert (tmp_path / "fit.rvm").read_bytes() == saved


@pytest.mark.parametrize("version", [2, 3, 4])
def test_a_format_that_no_release_wrote_is_refused_by_its_number(version, saved, tmp_path):
    new = f'"version": {version}'
    content = rewritten(saved, lambda text: text.replace(f'"version": {archive.VERSION}', new))
    (tmp_path / "fit.rvm").write_bytes(content)
    with pytest.raises(RVMError, match=f"version {version}"):
        load(tmp_path / "fit.rvm")


def test_older_formats_keep_the_reading_of_a_term_that_they_were_made_with():
    """Format 1 bound %% as it did *, and up to format 5 round() was NumPy's."""
    columns = {"a": np.array([3.0, 5.0, 0.15, 2.675]), "b": np.array([3.0, 1.5, 2.0, 7.0])}
    a, b, index = columns["a"], columns["b"], pd.RangeIndex(4)
    for text, then in {
        "I(a * b %% 2)": a * b % 2,
        "log(a * 0 + 1000, 10)": np.full(4, np.log(1000) / np.log(10)),
        "round(a, 1)": np.round(a, 1),
    }.items():
        stored = {"expression": version_1._expression(("expression", text)), "state": {}}
        old = expressions.read(version_5._with_one_round(stored)["expression"])
        np.testing.assert_array_equal(old.evaluate(columns, index, {}), then)
        now = parse(f"y ~ {text}", ["y", *columns]).terms[0][0]
        assert (now.evaluate(columns, index, {}) != then).any()
