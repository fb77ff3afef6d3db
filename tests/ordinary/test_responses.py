"""The plain call on ordinary tables: a few of them always, and all of them as a study."""

import pytest

from tests.ordinary import checks, tables

#: The share of the tables that may fail any check.
MOST_FAILING = 0.04
#: A step that shares no factor with the numbers of dresses, structures, sizes or quirks.
STEP = 17


@pytest.mark.parametrize(
    "table", tables.cases(1)[::STEP] + tables.cases_with_quirks()[8 :: STEP + 6], ids=str
)
def test_a_sample_of_the_tables_passes_every_check(table):
    figures = checks.measure(table)
    assert checks.failures(figures) == [], figures


@pytest.mark.study
@pytest.mark.parametrize(
    "made", [tables.cases, tables.cases_with_quirks, tables.cases_with_slips]
)
def test_few_of_all_the_tables_fail_any_check(made):
    measured = {str(case): checks.measure(case) for case in made()}
    failing = {case: found for case, found in measured.items() if checks.failures(found)}
    assert len(failing) <= MOST_FAILING * len(measured), failing
    assert max(found["error"] for found in measured.values()) <= checks.WORST_ERROR


def test_the_checks_fail_a_wrong_figure():
    right = {"error": 1.0, "total": 0.0, "coverage": 0.9, "mass": 0.0}
    assert checks.failures(right) == []
    for name, wrong in {"error": 1.4, "total": -2.5, "coverage": 0.8, "mass": 0.1}.items():
        assert checks.failures(right | {name: wrong}) == [name]
