"""The rules of docs/contributing.md that `make lint` does not check with the imports."""

import ast
import re

import pytest

from stanrvm import Fit
from stanrvm._families import registry
from stanrvm._families.family import Family
from stanrvm._report.printable import Printable
from tests.examples import ROOT

PACKAGE = ROOT / "stanrvm"
BASES = (base for family in registry.FAMILIES.values() for base in family.__mro__)
FAMILY_CLASSES = {base.__name__ for base in BASES if issubclass(base, Family)} - {"Family"}
FITS_OWN = {name for name in (*vars(Fit), *Fit.__annotations__) if re.match("_[a-z]", name)}
FITS_OWN -= set(vars(Printable))


def is_a_family(node):
    return ast.unparse(node).rpartition(".")[2] == "family"


def family_tests(code):
    """Each place that names a family's class, asks for one's type, or goes by its name."""
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name):
                if name in FAMILY_CLASSES and not ast.unparse(node).startswith("pd."):
                    yield name
            case ast.Constant(value=str(text)) if text in registry.FAMILIES:
                yield repr(text)
            case ast.Call(func=ast.Name(id=call), args=[first, *_]):
                if call in ("isinstance", "type", "getattr", "hasattr") and is_a_family(first):
                    yield ast.unparse(node)


def private_uses(code):
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Attribute(attr=name) | ast.Constant(value=str(name)) if name in FITS_OWN:
                yield name


def offences(find, paths):
    return {
        str(path.relative_to(ROOT)): found
        for path in paths
        if (found := list(find(path.read_text("utf-8"))))
    }


def test_nothing_outside_the_families_asks_which_family_it_has():
    # The upgrade from format 1 reads the names that such files hold.
    exempt = {*PACKAGE.glob("_families/*.py"), PACKAGE / "_io" / "saved" / "version_1.py"}
    assert offences(family_tests, set(PACKAGE.rglob("*.py")) - exempt) == {}


def test_nothing_outside_fit_touches_its_private_parts():
    folders = ("stanrvm", "tests", "benchmarks", "tools", "vignettes")
    paths = {path for folder in folders for path in (ROOT / folder).rglob("*.py")}
    assert offences(private_uses, paths - {PACKAGE / "_api" / "fit.py"}) == {}


@pytest.mark.parametrize(
    ("find", "code"),
    [
        (family_tests, "isinstance(x, Gaussian)"),
        (family_tests, "from .location_scale import LocationScale as Other"),
        (family_tests, "family.name == 'bernoulli'"),
        (family_tests, "getattr(problem.family, 'sigma', None)"),
        *((private_uses, f"fit.{name}") for name in sorted(FITS_OWN)),
        *((private_uses, f"getattr(fit, {name!r})") for name in sorted(FITS_OWN)),
    ],
)
def test_the_checks_see_an_offence(find, code):
    assert FITS_OWN
    assert list(find(code))


def test_the_architecture_page_lists_the_package_as_it_is():
    page = (ROOT / "docs" / "contributing.md").read_text("utf-8")
    folders = [
        path.name for path in PACKAGE.glob("_[a-z]*/") if (path / "__init__.py").exists()
    ]
    layers = re.findall(
        r'^    "(_[a-z]+)",$', (ROOT / "pyproject.toml").read_text(), re.MULTILINE
    )
    assert re.findall(r"^\| `(_[a-z]+)/` \|", page, re.MULTILINE) == layers
    assert sorted(layers) == sorted(folders)
    assert [path.name for path in PACKAGE.glob("_[a-z]*.py")] == []
    named = re.findall(r"`((?:_[a-z]+|stan|tests)/[\w/.]*)`", page)
    assert [n for n in named if not ((PACKAGE / n).exists() or (ROOT / n).exists())] == []


@pytest.mark.parametrize("folder", ["_fitting", "_predictive", "_sparsity", "_validation"])
def test_each_module_of_the_core_has_a_test_file_of_its_name(folder):
    modules = (
        path.relative_to(PACKAGE / folder) for path in PACKAGE.glob(f"{folder}/**/[a-z]*.py")
    )
    wanted = [
        ROOT / "tests" / folder[1:] / path.with_name(f"test_{path.name}") for path in modules
    ]
    assert wanted
    assert [path for path in wanted if not path.exists()] == []


def test_only_the_families_and_the_mixture_know_how_a_hurdle_is_made():
    knowing = {
        path.relative_to(PACKAGE).as_posix()
        for path in PACKAGE.rglob("*.py")
        if "masses_of" in path.read_text("utf-8") and path.parent.name != "_families"
    }
    assert knowing == {
        "_predictive/mixture.py",
        "_fitting/model_choice.py",
    }
