import numpy as np
import pytest

from stanrvm import datasets


@pytest.mark.parametrize(
    ("name", "shape", "positives"),
    [
        ("yeast3", (1484, 9), 163),
        ("haberman", (306, 4), 81),
        ("abalone9-18", (731, 9), 42),
        ("glass2", (214, 10), 17),
    ],
)
def test_public_sets_load_with_their_credit(name, shape, positives):
    data = datasets.load(name)
    assert data.shape == shape
    assert (data.y == "positive").sum() == positives
    assert "doi:10.24432" in datasets.credit(name)


def test_the_simulation_has_the_papers_moments():
    data = datasets.simulate(40_000, 60_000, seed=0)
    for label, mean, covariance in [
        (-1, [7, 8], [[10, 3], [3, 8]]),
        (1, [13, 15], [[1, 0], [0, 2]]),
    ]:
        cloud = data.loc[data.y == label, ["x1", "x2"]]
        np.testing.assert_allclose(cloud.mean(), mean, atol=0.05)
        np.testing.assert_allclose(cloud.cov(), covariance, atol=0.15)
    assert (data.y == 1).sum() == 40_000
    assert datasets.simulate(seed=1).equals(datasets.simulate(seed=1))


def test_the_studies_have_their_published_counts_and_a_credit():
    infections, motors, pbc, concrete, cracks = map(datasets.load, datasets.STUDIES)
    assert (infections.child.nunique(), (infections.infection == "yes").sum()) == (275, 107)
    assert (len(motors), motors.failed.sum()) == (40, 17)
    assert (len(pbc), (pbc.status == 2).sum(), pbc.trt.count()) == (418, 161, 312)
    assert (len(concrete), concrete.strength.max()) == (353, 81.75)
    assert (cracks.unit.nunique(), (cracks.length >= 1.6).sum()) == (21, 12)
    assert all("From R's" in datasets.credit(name) for name in datasets.STUDIES)
