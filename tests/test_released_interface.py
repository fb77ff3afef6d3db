"""A program written against any release keeps working. tools/pin_interface.py records one."""

import json

import pytest

from tests.interface import FOLDER, describe

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
ARGUMENTS = ["stanrvm.rvm", "stanrvm.sklearn.RVMClassifier", "stanrvm.sklearn.RVMRegressor"]
#: The breaks in CHANGELOG.md that the interface shows, by the release that made them: the names
#: that they touch, the parameter or the aspect of a flag, and its old and new values.
BREAKS = {
    "0.3.0": [
        (ARGUMENTS, "kernel", "'rbf'", "'auto'"),
        (ARGUMENTS, "engine", "'nuts'", "'auto'"),
        (ARGUMENTS, "missing", "'drop'", "'keep'"),
        (ARGUMENTS[1:], "missing", "'error'", "'keep'"),
        (ARGUMENTS, "new_levels", "'error'", "'neutral'"),
        # It still takes any number.
        (["stanrvm fit --noise"], "type", "float", "number_or_word"),
    ],
    "0.4.0": [],
}
#: Each pinned interface, with the releases that came after it.
LATER = {
    "6fdd641": ["0.3.0", "0.4.0"],
    "0.2.0": ["0.3.0", "0.4.0"],
    "0.3.0": ["0.4.0"],
    "0.4.0": [],
}


def with_breaks(released, changes):
    """Make these changes to a release's interface, wherever it has the old value."""
    for names, what, old, new in changes:
        for entry in filter(None, map(released.get, names)):
            if entry.get(what) == old:
                entry[what] = new
            for parameter in entry.get("parameters", ()):
                if [parameter[0], parameter[2]] == [what, old]:
                    parameter[2] = new
    return released


def accepts_every_old_call(old, new):
    """Old parameters keep their kind, default and position; new ones are optional."""
    positional = [[p for p in each if p[1] in POSITIONAL] for each in (old, new)]
    added = [p for p in new if p not in old]
    return (
        all(p in new for p in old)
        and positional[1][: len(positional[0])] == positional[0]
        and all(default is not None or kind.startswith("VAR") for _, kind, default in added)
    )


def still_holds(aspect, old, new):
    if aspect == "parameters":
        return accepts_every_old_call(old, new)
    if aspect == "choices":
        return not new or (bool(old) and set(old) <= set(new))
    return set(old) <= set(new) if aspect == "bases" else old == new


def breaks(released, current):
    return [
        name
        for name, old in released.items()
        if name not in current
        or not all(k in current[name] and still_holds(k, old[k], current[name][k]) for k in old)
    ]


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.json")), ids=lambda path: path.stem)
def test_every_released_name_signature_and_flag_is_still_there(path):
    changes = [change for release in LATER[path.stem] for change in BREAKS[release]]
    released = with_breaks(json.loads(path.read_text("utf-8")), changes)
    assert {"stanrvm.rvm", "stanrvm.Fit.seed", "stanrvm fit --sep"} <= set(released)
    assert breaks(released, describe()) == []


A, B = ["a", "POSITIONAL_OR_KEYWORD", None], ["b", "POSITIONAL_OR_KEYWORD", "1"]


@pytest.mark.parametrize(
    ("old", "new", "is_break"),
    [
        ({"parameters": [A]}, {"parameters": [A, B]}, False),
        ({"parameters": [A, B]}, {"parameters": [A]}, True),
        ({"parameters": [A, B]}, {"parameters": [B, A]}, True),
        ({"parameters": [B]}, {"parameters": [B, ["c", "KEYWORD_ONLY", None]]}, True),
        ({"parameters": [B]}, {"parameters": [[*B[:2], "2"]]}, True),
        ({"parameters": []}, {}, True),
        ({"choices": ["x"]}, {"choices": ["x", "y"]}, False),
        ({"choices": ["x", "y"]}, {"choices": ["x"]}, True),
        ({"choices": []}, {"choices": ["x"]}, True),
        ({"default": "0.9"}, {"default": "0.95"}, True),
    ],
)
def test_the_comparison_tells_a_break_from_an_addition(old, new, is_break):
    assert breaks({"f": old}, {"f": new}) == (["f"] if is_break else [])
