import pytest

from stanrvm import Hierarchical
from tests.examples import quick, responses


@pytest.mark.usefixtures("few_folds")
def test_a_prior_of_the_users_own_is_sampled_in_each_fold():
    fit = quick("bernoulli", "nuts", prior=Hierarchical(mu_mean=12, mu_sd=0.1))
    result = fit.evaluate()
    assert "propagation" not in result.method
    assert (
        result.overall.log_loss > quick("bernoulli", "nuts").evaluate().overall.log_loss + 0.1
    )


def test_gibbs_is_sampled_in_each_fold_on_whole_counts():
    result = quick("bernoulli", "gibbs", responses(35), basis="raw").evaluate()
    assert result.method == "10-fold cross-validation, choosing the basis afresh in each fold."
