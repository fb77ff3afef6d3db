import numpy as np
import pandas as pd
import pytest

from stanrvm import read_table
from stanrvm._io.tables import text


def test_a_file_of_several_blocks_is_read_exactly(tmp_path):
    rng, rows, path = np.random.default_rng(0), 150_000, tmp_path / "t.csv"
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"]).assign(
        n=np.arange(rows), g=rng.choice(["east", "a, b", 'say "Orléans"'], rows)
    )
    table.loc[::7, ["b", "g"]] = np.nan
    table.to_csv(path, index=False)
    assert path.stat().st_size > 2 * text._BLOCK
    pd.testing.assert_frame_equal(read_table(path), table, check_exact=True)


@pytest.mark.parametrize("last", ["2,5", "1.234,5"])
def test_decimal_commas_are_read_alike_by_the_quick_and_the_careful_way(last, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("a;b\n" + "0,25;1,234\n" * 150 + f"{last};NA\n")
    table = read_table(path)
    assert table.a.tolist() == [0.25] * 150 + [2.5 if last == "2,5" else 1234.5]
    assert table.b.dropna().tolist() == [1.234] * 150
