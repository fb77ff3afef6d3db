import re

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats

from stanrvm import RBF, Hierarchical, datasets, rvm
from stanrvm._report.sections import Grid, with_interval
from stanrvm._report.text import render


def test_a_printed_fit_is_a_few_lines(fit, data):
    frauds, others = data.y.value_counts()[["fraud", "ok"]]
    lines = str(fit).splitlines()
    assert lines[:3] == [
        "Relevance vector machine, hierarchical prior",
        "Formula: y ~ x1 + x2 + region",
        f"Data:    90 rows; event 'fraud' {frauds}, 'ok' {others} (1 : {others / frauds:.3g})",
    ]
    assert re.fullmatch(r"Basis: .*RBF.*, \d+ centres and \d+ feature columns", lines[3])
    assert re.fullmatch(
        r"Run: +4 chains x [\d,]+ draws, no divergences, R-hat <= 1\.0\d\d, ESS >= [\d,]+",
        lines[4],
    )


def test_the_posterior_table_describes_the_draws(fit):
    table, draws = fit.summary(prob=0.8).parameters, fit.draws().iloc[:, 2:]
    assert [*table.index] == [*draws]
    expected = [draws.mean(), draws.std(), draws.quantile(0.1), draws.quantile(0.9)]
    np.testing.assert_allclose(table[["mean", "sd", "lower", "upper"]].T, expected)
    chains = draws.to_numpy().T.reshape(len(table), 4, -1)
    np.testing.assert_allclose(table.rhat, array_stats.rhat(chains))
    assert fit.diagnostics.max_rhat == table.rhat.max()
    assert fit.diagnostics.min_ess == table[["ess_bulk", "ess_tail"]].min(axis=None)


def test_the_summary_prints_every_part_with_its_figures(fit):
    summary = fit.summary()
    text = str(summary)
    for part in [
        "R-hat", "bulk ESS", "tail ESS", "half-Normal(scale 0.3)", "Relevance vectors",
        "Confusion matrix", "specificity", "precision", "F1", "balanced accuracy", "G-mean",
        "MCC", "ROC AUC", "average precision", "log-loss", "Brier score", "90% intervals",
    ]:  # fmt: skip
        assert part in text
    for rule in (summary.evaluation, summary.balanced):
        row = rule.per_class.loc["fraud"]
        assert f"{row.recall:.3f} [{row.recall_lower:.3f}, {row.recall_upper:.3f}]" in text
    assert "most probable rule" in text
    assert "balanced rule" in text
    assert summary.kernel.index[0] == "x1"


@pytest.mark.slow
@pytest.mark.usefixtures("few_folds")
def test_balanced_data_get_one_rule_and_the_papers_priors_are_printed():
    data = datasets.simulate(10, 10, seed=0)
    fit = rvm("y ~ .", data, prior=Hierarchical.published(), kernel=RBF(3), basis="raw", seed=1)
    summary = fit.summary()
    assert summary.balanced is None
    for part in ("Uniform(0, 1)", "c = 1, rate d = 0.001", "s = 0 to 20", "RBF, width 3, raw"):
        assert part in str(summary)


@pytest.mark.slow
@pytest.mark.parametrize("label", ["very long label " * 9, "line\nbreak\x1b[2J", "不正" * 30])
@pytest.mark.usefixtures("few_folds")
def test_any_labels_and_names_fit_in_88_columns_as_plain_text(data, label):
    data = data.assign(y=data.y + label, region=data.region + label, relevance=data.x2**2)
    data = data.rename(columns={"x1": label, "x2": f"{label}2"}).set_axis(
        label + data.index.astype(str)
    )
    fit = rvm("y ~ .", data, seed=1)
    text = str(fit.summary())
    assert max(len(line) + len(re.findall("[不正]", line)) for line in text.splitlines()) <= 88
    assert "\x1b" not in text
    np.testing.assert_array_equal(
        fit.relevance_vectors.relevance, data.relevance[fit.relevance_vectors.index]
    )


def many_classes(count):
    rng = np.random.default_rng(0)
    y = np.arange(12 * count) % count
    x = 2 * rng.normal(size=(count, 3))[y] + rng.normal(size=(len(y), 3))
    return pd.DataFrame(x).add_prefix("x").assign(y=[f"species {k}" for k in y])


@pytest.mark.slow
@pytest.mark.usefixtures("few_folds")
def test_a_summary_fits_a_page(fit):
    assert len(str(fit.summary()).splitlines()) <= 60
    text = str(rvm("y ~ .", many_classes(10), engine="ep", seed=1, draws=50).summary())
    assert len(text.splitlines()) <= 70  # A sampler's hyperparameters take five more.
    assert text.count("'species 7'") >= 2


@pytest.mark.slow
def test_very_many_classes_get_their_commonest_confusions():
    data = many_classes(16)
    found = rvm("y ~ .", data, engine="ep", seed=1, draws=50).evaluate(data)
    errors = found.confusion.mask(np.eye(16, dtype=bool), 0)
    true, taken = errors.stack().idxmax()
    assert re.search(f"'{true}' +'{taken}' +{errors.max(axis=None):.0f} of 12", str(found))
    assert len(str(found).splitlines()) <= 50


def test_a_long_cell_is_wrapped_and_loses_no_word():
    words = "7.63 to 11.84, with two tied columns and a good many more words than that"
    text = render(
        [Grid("Effects", [], [["a name " * 5, words, "0.100 [0.050, 0.150]"]], naming=2)]
    )
    assert max(map(len, text.splitlines())) <= 88
    assert set(words.split()) <= set(text.split())
    assert "0.100 [0.050, 0.150]" in text


@pytest.mark.parametrize(
    ("figures", "text"),
    [
        ((0.00751, 0.00748, 0.00754), "0.00751 [0.00748, 0.00754]"),
        ((52_300.0, 48_100.0, 156_000.0), "52,300 [48,100, 156,000]"),
        ((1.0002, 1.0001, 1.0003), "1.0002 [1.0001, 1.0003]"),
        ((1.0, 1.0, 1.0), "1.000 [1.000, 1.000]"),
    ],
)
def test_numbers_are_written_out_and_an_intervals_ends_differ_if_they_do(figures, text):
    assert with_interval(*figures) == text
