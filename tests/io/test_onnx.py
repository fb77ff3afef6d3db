import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

from stanrvm import RBF, RVMError, kernels, load, rvm
from stanrvm._formula import functions
from tests.examples import RESPONSE, VISITED, expected, quick, responses, visited, visits
from tests.kept import FOLDER, ROWS, cosine

EVIDENCE = {"engine": "evidence", "seed": 1}


def run(fit, data, folder):
    fit.to_onnx(path := folder / "fit.onnx")
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, feed = onnxruntime.InferenceSession(path, options), {}
    for given in session.get_inputs():
        column, is_text = data[[given.name]], given.type == "tensor(string)"
        feed[given.name] = (
            column.fillna("").to_numpy(object) if is_text else column.to_numpy(float)
        )
    return session.run(["prediction"], feed)[0]


def agree(fit, data, folder, tolerance=1e-6):
    wanted = expected(fit, data).reshape(len(data), -1)
    np.testing.assert_allclose(run(fit, data, folder), wanted, rtol=tolerance, atol=tolerance)


def test_full_and_sparse_fits_agree(each_fit, tmp_path):
    for fit in (each_fit, each_fit.sparsify(1)):
        agree(fit, responses(40, seed=5), tmp_path)


def incomplete(data):
    return data.assign(
        x1=data.x1.mask(data.index % 4 == 0),
        x2=data.x2.mask(data.index % 3 == 0),
        region=data.region.mask(data.index % 5 == 0).mask(data.index % 7 == 0, "north"),
    )


@pytest.mark.parametrize("family", RESPONSE)
def test_gaps_and_new_levels_agree(family, tmp_path):
    data = responses(120).assign(x1=lambda d: d.x1.mask(d.index % 8 == 0))
    options = {"prevalence": 0.03} if family == "bernoulli" else {}
    fit = quick(family, "nuts", data, missing="keep", new_levels="neutral", **options)
    agree(fit, incomplete(responses(60, seed=5)), tmp_path, 1e-4)


@pytest.mark.parametrize("family", VISITED)
def test_linear_and_group_terms_agree(family, tmp_path):
    data = visits().assign(x1=lambda d: d.x1.mask(d.index % 8 == 0))
    terms = "x1 + linear(region) + (x2 || clinic) + (1 | clinic:arm) + offset(n / 20)"
    fit = visited(family, terms, data, missing="keep", new_levels="neutral", draws=100)
    agree(fit, incomplete(visits(60, clinics=30, seed=5)), tmp_path, 1e-4)


def test_a_row_that_the_fit_would_not_predict_gets_nan(tmp_path):
    fit = rvm(
        "cost ~ x1 + log(x2) + region",
        responses(),
        missing="drop",
        new_levels="error",
        **EVIDENCE,
    )
    rows = responses(4).assign(x1=[np.nan, 0, 0, 0], x2=[1, -1, 1, 1])
    rows.loc[2, "region"] = "north"
    assert np.isnan(run(fit, rows, tmp_path)[:, 0]).tolist() == [True, True, True, False]


def test_every_function_and_operator_agrees(tmp_path):
    special = {"c", "ifelse", "pmax", "pmin", "is.na", "sign", "seq"}
    terms = [f"{name}(x2 / 5)" for name in functions.ROWWISE if name not in special]
    terms += [
        "sign(x1)",
        "I(calls %in% 2:4)",
        "pmax(x1, 0)",
        "pmin(x1, x2)",
        "round(x1, 1)",
        "log(x2, 3)",
        "scale(x1)",
    ]
    terms += [
        "center(x2)",
        "I(x1 %% 0.7)",
        "I(x1 %/% -0.7)",
        "I(-x1^2 - mean(x1))",
        "region:x1",
    ]
    terms += ['ifelse(region %in% c("east", "west") & !(x1 > 0), 1, x2)', "factor(calls > 3)"]
    terms += ['I(region != "east" | x1 <= 0.5)', "region:factor(calls > 3):x2", "flag", "grade"]
    data = responses(200).assign(
        flag=lambda d: d.x1 > 1, grade=pd.Categorical(np.arange(200) % 3), x2=lambda d: d.x2 + 2
    )
    agree(rvm(f"cost ~ {' + '.join(terms)}", data, kernel=RBF(8), **EVIDENCE), data, tmp_path)


def test_every_kernel_agrees(tmp_path):
    definite = 2 * RBF(1) * kernels.Linear() + kernels.Matern(1, 2.5) + kernels.Polynomial(2)
    definite += kernels.Exponential([1, 2, 3]) + kernels.Matern(2)
    for kernel in (definite, kernels.Sigmoid() + kernels.LinearSpline()):
        agree(quick("bernoulli", "nuts", kernel=kernel), responses(40, seed=5), tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "1-bernoulli-nuts",
        "5-wild-values",
        "5-steps-and-contrasts",
        "5-pooled-levels",
        "5-raw-nuts",
    ],
)
def test_kept_files_agree(name, tmp_path):
    agree(load(FOLDER / f"{name}.rvm"), ROWS, tmp_path)


@pytest.mark.parametrize(
    ("terms", "options", "message"),
    [
        ("ifelse(x1 > 0, region, 'none')", {}, "computes with text"),
        ("1", {}, "reads no column"),
        ("x1", {"kernel": cosine}, r"own kernel, cosine\(\)"),
        ("prediction", {}, "named 'prediction'"),
    ],
)
def test_what_it_cannot_express_is_refused_by_name(terms, options, message, tmp_path):
    data = responses().assign(day=pd.date_range("2020", periods=90), prediction=lambda d: d.x1)
    with pytest.raises(RVMError, match=message):
        rvm(f"cost ~ {terms}", data, **EVIDENCE, **options).to_onnx(tmp_path / "fit.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "term",
    [
        "ns(x1, 3) + bs(x2, df = 5)",
        "poly(x1, 3):region + cr(x2, df = 4)",
        "poly(x1, 2, raw = TRUE) + bs(x2, knots = quantile(x2, 0.5), degree = 1)",
        "cut(x1, 3) + cut(calls, c(0, 3, 6), include.lowest = TRUE) + cut(x2, 2, labels = F)",
        "ifelse(x1 > 1, NA, x1) + ifelse(calls > 4, x2, 0) + I(x1 > 0 | region == 'east')",
        "pmax(x1, 0, na.rm = TRUE) + I(x1 > 0 & x2 > 2) + I(region %in% c('east', 'west'))",
        "x1 + floor(log10(10^(calls %% 5))) + floor(log2(2^calls))",
    ],
)
@pytest.mark.parametrize("missing", ["keep", "drop"])
@pytest.mark.filterwarnings("ignore:Left out")
def test_splines_cuts_and_missing_values_in_terms_agree(term, missing, tmp_path):
    fit = rvm(f"cost ~ {term}", responses(), missing=missing, engine="ep", seed=1, draws=20)
    new = incomplete(responses(60, seed=5))
    agree(fit, new.assign(x1=1.5 * new.x1), tmp_path, 1e-5)


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M%z"])
def test_dates_agree(form, tmp_path):
    when = pd.Series(pd.date_range("2019-12-25", periods=150, freq="157h", tz="Europe/Berlin"))
    y = np.sin(when.dt.hour / 4) + (when.dt.weekday > 4) + when.dt.dayofyear / 200
    data = pd.DataFrame({"t": when.mask(when.index % 50 == 7), "y": y})
    fit = rvm("y ~ t", data[:120], family="gaussian", engine="ep", seed=1, draws=20)
    text = data.assign(t=data.t.dt.strftime(form))
    np.testing.assert_allclose(run(fit, text, tmp_path)[:, 0], expected(fit, data), atol=1e-5)
    assert np.isnan(run(fit, text[:1].assign(t="03/04/2020"), tmp_path)).all()


def test_long_identifiers_are_given_as_text_and_correlated_groups_agree(tmp_path):
    data = visits().assign(clinic=lambda d: 2**60 + d.clinic, x2=lambda d: d.x2 + 2_000)
    fit = rvm(
        "count ~ x1 + (x2 | clinic)",
        data[data.clinic > 2**60],
        family="poisson",
        engine="ep",
        seed=1,
        draws=20,
    )
    found = run(fit, data.astype({"clinic": str}), tmp_path)[:, 0]
    np.testing.assert_allclose(found, expected(fit, data), rtol=1e-6)
