from stanrvm._fitting.spec import Spec
from tests.examples import claims, spec_of


def test_a_specs_arguments_make_the_same_spec_again():
    options = {"prior": "generic", "basis": 9, "weights": "n", "draws": 7, "event": "ok"}
    spec = spec_of("y ~ x1", claims(), control={"timeout": 5, "cores": 1}, **options)
    assert Spec.checked("y ~ x1", **spec.arguments()) == spec
