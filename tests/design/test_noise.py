"""The `noise=` argument. tests/families/test_like_r.py checks a formula's coefficients."""

import numpy as np
import pytest

from stanrvm import RVMError, cross_validate, load, rvm
from tests.examples import claims, normal_features

EP = {"engine": "ep", "seed": 1}


def measured(rows=80):
    rng = np.random.default_rng(0)
    table = normal_features(rng, rows, 1).assign(sd=np.exp(rng.normal(size=rows)))
    return table.assign(y=2 * table.x0 + table.sd * rng.normal(size=rows))


def widths(fit, table):
    band = fit.predict_interval(table)
    return band.upper - band.lower


@pytest.mark.parametrize("engine", ["nuts", "ep", "evidence"])
def test_known_sds_give_weighted_least_squares(engine):
    table = measured()
    fit = rvm("y ~ linear(.)", table, noise="sd", engine=engine, seed=1)
    x = np.c_[np.ones(len(table)), table.x0] / table[["sd"]].to_numpy()
    covariance = np.linalg.inv(x.T @ x)
    errors, found = np.sqrt(np.diag(covariance)), fit.coefficients()
    assert list(found.index) == ["Intercept", "x0"]
    np.testing.assert_allclose(
        found["mean"], covariance @ x.T @ (table.y / table.sd), atol=0.1 * errors.min()
    )
    np.testing.assert_allclose(found.sd, errors, rtol=0.07)


def test_a_new_row_has_its_own_known_sd_or_else_the_typical_one(tmp_path):
    table = measured()
    rvm("y ~ .", table, noise="sd", **EP).save(tmp_path / "fit.rvm")
    fit, typical = load(tmp_path / "fit.rvm"), np.exp(np.log(table.sd).mean())
    given = widths(fit, {"x0": 0.0, "sd": [3, 10, np.nan]})
    np.testing.assert_allclose(given, 3.29 * np.array([3, 10, typical]), rtol=0.03)
    assert widths(fit, {"x0": 0.0}).iloc[0] == pytest.approx(given.iloc[2])
    assert fit.update().draws().equals(fit.draws())


def test_an_array_of_sds_is_the_column_and_is_never_reused_for_other_rows(tmp_path):
    table = measured()
    table.loc[3, "x0"] = np.nan
    options = {"missing": "keep", **EP}
    by_name, by_array = (rvm("y ~ x0", table, noise=n, **options) for n in ("sd", table.sd))
    assert by_array.draws().equals(by_name.draws())
    with pytest.raises(RVMError, match="noise came as an array"):
        by_array.update(table[::-1])
    by_array.save(tmp_path / "fit.rvm", training_rows=False)
    assert table.sd.to_numpy().tobytes() not in (tmp_path / "fit.rvm").read_bytes()
    folds = cross_validate("y ~ x0", table, folds=2, noise=table.sd.to_numpy(), **options)
    assert folds.overall.r2 > 0.3


def test_a_formula_gives_a_coefficient_for_each_level_but_the_first():
    table, rng = claims(300), np.random.default_rng(1)
    table["cost"] = table.x1 + np.where(table.region == "west", 3, 1) * rng.normal(size=300)
    fit = rvm("cost ~ x1", table, noise="~ region", **EP)
    found = fit.coefficients()["mean"].filter(like="log_sigma")
    assert list(found.index) == ["log_sigma[region[south]]", "log_sigma[region[west]]"]
    np.testing.assert_allclose(found, [0, np.log(3)], atol=0.25)
    assert "Noise:   follows region" in str(fit)
    for constant in ("constant", "~ 1"):
        plain = rvm("cost ~ x1 + region", table, family="gaussian", noise=constant, **EP)
        assert not plain.draws().filter(like="log_sigma").size


@pytest.mark.parametrize(
    ("noise", "options", "message"),
    [
        ("sdd", {}, "no column 'sdd'"),
        ("~ nothing", {}, "no column 'nothing'"),
        ("~ y", {}, "'y' is the response"),
        ("~ (1 | sd)", {}, "no offset or group term"),
        ("~", {}, "'~' and some terms"),
        ("x0", {}, "negative or infinite"),
        (np.ones(3), {}, "one number for each of the 80 rows"),
        (np.r_[0, np.ones(79)], {}, "an sd of 0 .*index 0"),
        (np.r_[np.nan, np.ones(79)], {}, "no sd for .*index 0"),
        ("sd", {"family": "transformed"}, "in the response's units"),
        ("~ sd", {"basis": "raw"}, "formula for the noise"),
    ],
)
def test_a_noise_that_cannot_be_used_is_refused(noise, options, message):
    with pytest.raises(RVMError, match=message):
        rvm("y ~ x0", measured(), noise=noise, **options)


def test_a_family_with_no_dispersion_takes_no_formula():
    with pytest.raises(RVMError, match="'y' is taken as classes, which has neither"):
        rvm("y ~ x1", claims(), noise="~ x2")
