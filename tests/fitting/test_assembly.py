from stanrvm._api.fit import model_of
from tests.examples import visited
from tests.predictors import predictor_of


def test_a_fit_has_only_the_terms_that_it_needs_with_the_fitted_ones_marked():
    fit = visited("gaussian", "linear(x1)", engine="ep", missing="drop")
    assert [type(term).__name__ for term in model_of(fit).predictor.terms] == ["BasisTerm"]
    names = [type(term).__name__ for term in predictor_of("counts").in_sample.terms]
    assert names == ["BasisTerm", "GroupEffects"]
