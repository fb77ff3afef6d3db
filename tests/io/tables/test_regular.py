"""The short cut for large files must give just what the whole reader does."""

import warnings

import numpy as np
import pandas as pd
import pytest

from stanrvm import RVMError, read_table
from stanrvm._io.tables import regular, text
from stanrvm._io.tables.options import Options

ROWS = 400
ODD_CELLS = [
    "", " ", "NA", '"NA"', "n/a", "?", ".", "None", "007", "1.234", "1,234", '"1,5"', "1e400",
    "-inf", "$3", " 2.5 ", "word", "TRUE", '"a""b"', '"two\nlines"', '"open', 'in"side',
    ' "pad"', "'=1", "\ufeff1", "\0", "\r", "é", "9" * 20,
]  # fmt: skip


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text, "START", 1_500)
    monkeypatch.setattr(text, "BLOCK", 2_000)


def random_file(rng):
    """A regular table, and then perhaps one thing that is odd."""
    sep, quote = rng.choice([",", ";", "\t"]), rng.choice(["", '"'])
    columns = {
        "x": rng.normal(size=ROWS).round(4).astype(str),
        "z": np.where(rng.random(ROWS) < 0.1, "NA", rng.normal(size=ROWS).astype(str)),
        "nil": rng.normal(size=ROWS).round(2).astype(str),
        "n": rng.integers(10_000, size=ROWS).astype(str),
        "g": [f"{quote}{level}{quote}" for level in rng.choice(["east", "Orléans"], ROWS)],
        "id": [f"{quote}P{k}{quote}" for k in range(ROWS)],
    }
    names = rng.choice(list(columns), rng.integers(2, 6), replace=False)
    header = [f"{quote}{name}{quote}" for name in names]
    rows = [header, *map(list, zip(*(columns[name] for name in names), strict=True))]
    at, blanks = rng.choice([1, ROWS // 2, ROWS]), [""] * (len(names) - 1)
    odd_rows = [header, [], ["", *blanks], ["Total", *blanks], ["A note"], [*rows[1], "1"]]
    if (chance := rng.random()) < 0.6:
        rows[at][rng.integers(len(names))] = ODD_CELLS[rng.integers(len(ODD_CELLS))]
    elif chance < 0.85:
        rows.insert(at + 1, odd_rows[rng.integers(len(odd_rows))])
    end = str(rng.choice(["\n", "\r\n"]))
    content = end.join(map(sep.join, rows)) + end * int(rng.integers(3))
    return content.encode(
        rng.choice(["utf-8", "utf-8-sig", "cp1252"], p=[0.7, 0.2, 0.1]), "ignore"
    )


def outcome(path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return read_table(path), [str(each.message) for each in caught]
        except RVMError as error:
            return pd.DataFrame(), [str(error)]


@pytest.mark.usefixtures("small_blocks")
def test_the_short_cut_changes_no_value_warning_or_error(tmp_path, monkeypatch):
    rng, path, taken = np.random.default_rng(0), tmp_path / "t.csv", []
    for _ in range(200):
        path.write_bytes(random_file(rng))
        taken.append(regular.read(path, Options()) is not None)
        table, said = outcome(path)
        with monkeypatch.context() as patch:
            patch.setattr(regular, "read", lambda *_: None)
            whole, wholly_said = outcome(path)
        pd.testing.assert_frame_equal(table, whole, check_exact=True)
        assert (said, table.attrs) == (wholly_said, whole.attrs)
    assert 0.3 < np.mean(taken) < 0.8


def test_a_file_of_several_blocks_is_read_exactly(tmp_path):
    rng, rows, path = np.random.default_rng(0), 150_000, tmp_path / "t.csv"
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"]).assign(
        n=np.arange(rows), g=rng.choice(["east", "a, b", 'say "Orléans"'], rows)
    )
    table.loc[::7, ["b", "g"]] = np.nan
    table.to_csv(path, index=False)
    assert path.stat().st_size > 2 * text.BLOCK
    assert regular.read(path, Options()) is not None
    pd.testing.assert_frame_equal(read_table(path), table, check_exact=True)


@pytest.mark.parametrize("last", ["2,5", "1.234,5"])
def test_decimal_commas_are_read_alike_by_the_quick_and_the_careful_way(last, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("a;b\n" + "0,25;1,234\n" * 150 + f"{last};NA\n")
    table = read_table(path)
    assert table.a.tolist() == [0.25] * 150 + [2.5 if last == "2,5" else 1234.5]
    assert table.b.dropna().tolist() == [1.234] * 150
