import os
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from stanrvm import RBF, RVMError, RVMWarning, cross_validate, rvm
from stanrvm._cmdstan import build, install
from stanrvm._engines.nuts.programs import complete
from tests.examples import ROOT, responses

DATA = responses(120).set_axis(np.arange(120)[::-1] * 2)
FAST = {"engine": "evidence", "kernel": RBF(1.5), "seed": 1, "folds": 3}


@pytest.mark.parametrize("response", ["y", "kind"])
def test_each_row_is_scored_by_a_fit_that_did_not_see_it(response):
    result = cross_validate(f"{response} ~ x1", DATA, repeats=2, **FAST)
    second = result.predictions.loc[2]
    held = second.fold == 1
    fit = rvm(f"{response} ~ x1", DATA[~held], engine="evidence", kernel=RBF(1.5), seed=1)
    np.testing.assert_allclose(
        second[held].filter(like="p["), fit.predict_proba(DATA[held]), atol=0.01
    )
    assert second.observed.equals(DATA[response])
    assert (pd.crosstab(second.fold, second.observed).apply(np.ptp) <= 1).all()
    assert not second.fold.equals(result.predictions.loc[1].fold)
    recalls = [
        metrics.recall_score(each.observed, each.predicted, average=None)
        for _, each in result.predictions.groupby("repeat")
    ]
    np.testing.assert_allclose(result.per_class.recall, np.mean(recalls, axis=0))
    assert result.repeats.log_loss[2] == pytest.approx(
        metrics.log_loss(second.observed, second.filter(like="p["))
    )
    assert "cross-validation on 120 rows in 3 folds, mean of 2 repeats" in str(result)


def test_groups_stay_whole_and_are_not_features_and_weights_follow_their_rows():
    data = DATA[["x1", "cost"]].assign(
        site=[f"s{i // 2}" for i in range(120)], n=np.arange(120) % 3
    )
    data.iloc[1, 1] = np.nan
    with pytest.warns(RVMWarning, match="Left out 1 incomplete row"):
        result = cross_validate("cost ~ .", data, groups="site", weights="n", **FAST)
    said = result.predictions.loc[1]
    assert len(said) == 79
    assert (said.fold.groupby(data.site).nunique() <= 1).all()
    error = metrics.root_mean_squared_error(
        said.observed, said.predicted, sample_weight=data.n[said.index]
    )
    assert result.overall.rmse == pytest.approx(error)


def test_what_cannot_be_cross_validated_is_refused():
    with pytest.raises(RVMError, match="class 'once' are in one fold"):
        cross_validate("kind ~ x1", DATA.assign(kind=["once", *DATA.kind[1:]]), **FAST)
    with pytest.raises(RVMError, match="5 folds need as many rows, or groups; there are 3"):
        cross_validate("y ~ x1", DATA, groups="region")
    with pytest.raises(RVMError, match="priors"):
        cross_validate("y ~ x1", DATA, priors="generic")


@pytest.mark.slow
def test_a_dask_cluster_on_an_empty_cache_gives_the_local_result(platform_site, tmp_path):
    """The workers run the platform wheel, as a cluster with no compiler would."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from distributed import Client, LocalCluster, Nanny

    env = {"STANRVM_CACHE": str(tmp_path / "cache"), "STANRVM_NO_INSTALL": "1"}
    preload = f"import sys; sys.path[:0] = [{str(platform_site)!r}, {str(ROOT)!r}]"
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_class=Nanny,
        env=env,
        preload=[preload],
        local_directory=str(tmp_path),
    )
    options = {"folds": 4, "seed": 1, "basis": 8}
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        there = cross_validate("y ~ x1", DATA, **options)
        used = client.run(
            lambda: (
                os.getpid(),
                str(build.ready(complete("hierarchical"))),
                install.installed(),
            )
        )
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert all(str(platform_site) in program and not own for _, program, own in used.values())
    assert sum(done.values()) == 4
    pd.testing.assert_frame_equal(
        there.predictions, cross_validate("y ~ x1", DATA, **options).predictions
    )
