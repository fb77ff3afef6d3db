import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from stanrvm import RBF, Hierarchical, RVMError, datasets, paper, rvm


def test_the_classifier_and_eight_criteria_follow_the_papers_formulas():
    sizes = {"train": 3, "test": 3, "stest": 1, "ltest": 90}
    sets = {
        name: datasets.simulate(2 * k, 10 * k, seed=i)
        for i, (name, k) in enumerate(sizes.items())
    }
    fit = rvm(
        "y ~ .",
        sets["train"],
        prior=Hierarchical.published(),
        kernel=RBF(3),
        basis="raw",
        seed=1,
    )
    w = fit.draws().filter(regex=r"^w\[").mean().to_numpy()
    expected = {}
    for name, data in sets.items():
        kernel = rbf_kernel(data[["x1", "x2"]], sets["train"][["x1", "x2"]], gamma=1 / 18)
        sign = np.where(w[0] + kernel @ w[1:] >= 0, 1, -1)  # (2.6)
        np.testing.assert_array_equal(fit.predict(data, decision="posterior_mean"), sign)
        expected[f"r_g_{name}"] = (sign == data.y).mean()
        expected[f"r_p_{name}"] = (sign[data.y == 1] == 1).mean()
    assert paper.criteria(fit, **sets).to_dict() == pytest.approx(expected)


def test_the_imbalance_index_matches_table_7():
    assert paper.imbalance_index(datasets.load("glass2").y) == pytest.approx(11.59, abs=0.005)
    assert paper.imbalance_index([1, -1, -1, -1]) == 3
    with pytest.raises(RVMError, match="two classes"):
        paper.imbalance_index([1, 2, 3])
