"""Fills and imputations, against the conditional distributions that made the features."""

import numpy as np
import pandas as pd
import pytest

from stanrvm import rvm
from stanrvm._api.fit import model_of
from stanrvm._design.columns import Table
from tests.examples import encode
from tests.predictors import EP

CORRELATION = np.array([[1, 0.8, 0.3], [0.8, 1, 0.5], [0.3, 0.5, 1]])


def correlated(rows=4_000):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.multivariate_normal(np.zeros(3), CORRELATION, rows), columns=[*"abc"]
    )
    return table.assign(y=table.sum(axis=1) + rng.normal(size=rows))


def encoder_of(table, formula="y ~ linear(.)", **options):
    return model_of(rvm(formula, table, **EP | options)).design.encoder


def imputed(encoder, rows):
    inputs = encoder.encode(Table.of(rows))
    return inputs.x, encoder.feature_model.imputed(inputs)


@pytest.mark.parametrize("lacking", [[0], [2], [0, 1]])
def test_normal_columns_get_their_conditional_mean_and_sd(lacking):
    table, seen = correlated(), [j for j in range(3) if j not in lacking]
    new = table[:200].assign(**{"abc"[j]: np.nan for j in lacking})
    x, drawn = imputed(encoder_of(table), new)
    slopes = np.linalg.solve(
        CORRELATION[np.ix_(seen, seen)], CORRELATION[np.ix_(seen, lacking)]
    )
    sds = np.sqrt(1 - (slopes * CORRELATION[np.ix_(seen, lacking)]).sum(axis=0))
    assert np.abs(x[:, lacking] - x[:, seen] @ slopes).mean() < 0.05
    np.testing.assert_allclose(drawn.std(axis=1).mean(axis=0)[lacking], sds, rtol=0.06)
    np.testing.assert_allclose(drawn.mean(axis=1), x, atol=1e-9)


def test_values_that_are_missing_by_another_column_are_filled_without_bias():
    table = correlated()
    is_missing = (table.b > 0) & (np.random.default_rng(1).random(len(table)) < 0.7)
    gaps = table.assign(a=table.a.mask(is_missing))
    fills = imputed(encoder_of(gaps), gaps[is_missing])[0][:, 0]
    assert fills.mean() == pytest.approx(table.a[is_missing].mean(), abs=0.06)


def test_a_level_follows_the_other_columns_and_its_shares_add_up():
    table = correlated().assign(a=lambda d: pd.cut(d.a, [-9, -0.5, 1, 9], labels=[*"pqr"]))
    x, drawn = imputed(encoder_of(table), table.assign(a=None))
    np.testing.assert_allclose(drawn[..., :3].sum(axis=2), 1, atol=1e-9)
    np.testing.assert_allclose(
        x[:, :3].mean(axis=0), table.a.value_counts(True, False), atol=0.02
    )
    assert (
        x[table.b < -1, 0].mean() > 0.6 > 0.05 > x[table.b > 1, 0].mean()
    )  # Overall it is 0.3.


@pytest.mark.parametrize("gaps", [0, 60])
def test_text_boolean_and_numeric_codings_agree(gaps):
    table = correlated(600)
    is_high = (table.a > 1.3).astype("boolean")
    table["y"] += 4 * is_high.astype(float)
    is_high[:gaps] = pd.NA
    codings = (is_high, is_high.astype("Float64"), is_high.map({True: "yes", False: "no"}))
    blank = table.assign(a=None)
    first, *others = (rvm("y ~ .", table.assign(a=a), **EP).predict(blank) for a in codings)
    for other in others:
        assert (other - first).abs().mean() < 0.05 * table.y.std()


def test_a_product_and_a_slope_agree_with_their_parts():
    table = correlated(300).assign(g=np.arange(300) % 10)
    encoder = encoder_of(table, "y ~ linear(a * b + c) + (0 + a | g)")
    assert encoder.layout.names == ("a", "b", "c", "a:b", "a")
    for x in imputed(encoder, table.assign(a=np.nan)):
        np.testing.assert_allclose(x[..., 3], x[..., 0] * x[..., 1])
        np.testing.assert_allclose(x[..., 4], x[..., 0])


def test_few_rows_with_many_columns_keep_their_imputations_wide():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(440, 120))).add_prefix("x").assign(y=lambda d: d.x0)
    table["y"] += rng.normal(0, 0.3, 440)
    x, drawn = imputed(encoder_of(table[:40], "y ~ ."), table[40:].assign(x5=np.nan))
    assert np.std((table.x5[40:] - x[:, 5]) / drawn[..., 5].std(axis=1)) < 1.35


def test_the_model_holds_no_rows_value_and_ignores_their_order():
    table = correlated(50).assign(a=lambda d: d.a.mask(d.index < 8))
    model, shuffled = (encoder_of(rows).feature_model for rows in (table, table[::-1]))
    assert not np.isin(model.knots, table).any()
    np.testing.assert_allclose(shuffled.knots, model.knots)
    np.testing.assert_allclose(shuffled.factors.unique, model.factors.unique)


def test_an_effect_and_a_reason_are_not_lent_by_a_fill():
    """b predicts the missing a, and has no effect of its own."""
    table = correlated(2_000).assign(y=lambda d: d.y - d.b + 2 * d.a)
    fit, blank = rvm("y ~ linear(.)", table, **EP), table[:300].assign(a=np.nan)
    assert abs(fit.effects(blank, terms=["b"]).estimate.item()) < 0.15
    reasons = fit.explain(blank)
    assert reasons.b.std() < 0.15 < 2 < reasons.a.std()


@pytest.mark.filterwarnings("ignore::stanrvm.RVMWarning")
@pytest.mark.parametrize("constant", [7.0, "same"])
def test_a_constant_column_and_the_rows_order_change_no_fill(constant):
    table = correlated(400).assign(a=lambda d: d.a.mask(d.index % 5 == 1))
    plain, other = (
        encode("y ~ .", rows).rows.x[:, 0]
        for rows in (table, table.assign(constant=constant)[::-1])
    )
    assert plain[1::5].std() > 0.3
    np.testing.assert_allclose(other[::-1], plain, atol=0.05)
