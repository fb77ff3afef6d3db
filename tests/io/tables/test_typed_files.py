"""Files of R and Stata. tools/r_files.R had R itself write those in the folder r."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pyreadstat
import pytest

from stanrvm import RVMError, RVMWarning, read_table, rvm, write_table
from stanrvm._io.tables import r_files
from stanrvm._io.tables.frames import as_frame
from tests.examples import encode

FOLDER = Path(__file__).with_name("r")


def values(column):
    return [None if pd.isna(each) else each for each in column]


def test_each_of_rs_classes_is_read_as_r_means_it():
    table, hour = read_table(FOLDER / "classes.rds"), pd.Timedelta(hours=1)
    local = [pd.Timestamp(f"2020-{m}-03 20:30", tz="America/Los_Angeles") for m in ("01", "07")]
    assert {name: values(column) for name, column in table.items()} == {
        "id": [2**53 + 1, None, -5],
        "day": [pd.Timestamp("2020-02-29"), None, pd.Timestamp("1969-12-31")],
        "moment": [*local, None],
        "stay": [1.5 * hour, None, 2 * hour],
        "clock": [8 * hour, 9 * hour, None],
        "grade": ["low", None, "high"],
        "word": ["a", None, "NA"],
        "flag": [True, None, False],
        "count": [1, None, 3],
        "kept": [1, 2, 3],
        "works": ["jobless", "employed", "employed"],
        "income": [50, None, None],
        "scaled": [-1, 0, 1],
    }
    assert table.moment.dt.hour[0] == 20
    assert table.grade.dtype == pd.CategoricalDtype(["low", "mid", "high"], ordered=True)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("twice", "several columns named 'x'"),
        ("list", "'parts' is a list"),
        ("matrix", "'both' is a matrix"),
        ("unknown", "'size' has the R class 'units'"),
    ],
)
def test_any_other_column_is_refused_by_name(name, message):
    with pytest.raises(RVMError, match=message):
        read_table(FOLDER / f"{name}.rds")


def test_zstd_is_unpacked(tmp_path):
    with pa.CompressedOutputStream(str(tmp_path / "packed"), "zstd") as file:
        file.write(b"a,b\n1,2\n")
    assert read_table(tmp_path / "packed").to_dict("list") == {"a": [1], "b": [2]}


@pytest.mark.parametrize(
    ("form", "number", "date"),
    [
        ("%tdDD/NN/CCYY", 20394, "2015-11-02"),
        ("%tmCCYY-NN", 670, "2015-11-01"),
        ("%tq!Qq", 223, "2015-10-01"),
        ("%tcDD/NN/CCYY_HH:MM", 86_400_000, "1960-01-02"),
    ],
)
def test_a_stata_date_in_any_display_format(tmp_path, form, number, date):
    table = pd.DataFrame({"when": [float(number), np.nan]})
    pyreadstat.write_dta(table, tmp_path / "t.dta", variable_format={"when": form})
    assert values(read_table(tmp_path / "t.dta").when) == [pd.Timestamp(date), None]


def test_labels_keep_their_codes_apart_and_code_1_is_the_event(tmp_path):
    table = pd.DataFrame({"works": np.int32([1, 1, 0] * 10), "agree": np.int32([0, 1, 2] * 10)})
    labels = {"works": {0: "jobless", 1: "employed"}, "agree": {0: "no", 1: "..", 2: ".."}}
    pyreadstat.write_dta(table, path := tmp_path / "t.dta", variable_value_labels=labels)
    assert [*read_table(path).agree.cat.categories] == ["no", ".. (1)", ".. (2)"]
    fit = rvm("works ~ linear(agree)", path, engine="ep", seed=1)
    assert fit.event == fit.update(read_table(path).to_dict("list")).event == "employed"


def test_long_identifiers_stay_exact_beside_a_blank(tmp_path):
    table = pd.DataFrame({"id": pd.array([10**17 + 1, None, 10**17 + 2]), "x": [1, 2, 3]})
    table.to_csv(tmp_path / "t.csv", index=False)
    polars.from_pandas(table).write_parquet(tmp_path / "t.parquet")
    for source in (tmp_path / "t.csv", tmp_path / "t.parquet", polars.from_pandas(table)):
        assert values(as_frame(source).id) == values(table.id)


def test_dates_keep_their_clock_through_a_csv(tmp_path):
    when = pd.date_range("2020", periods=60, freq="157h", tz="Europe/Berlin")
    table = pd.DataFrame({"t": when, "y": np.arange(60.0)})
    write_table(table, tmp_path / "t.csv")
    written = read_table(tmp_path / "t.csv")
    np.testing.assert_array_equal(
        encode("y ~ t", written).rows.x, encode("y ~ t", table).rows.x
    )
    write_table(table[["t"]], tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv").shape == (60, 1)


def test_spss_codes_for_missing_values_are_missing_and_no_grades(tmp_path):
    table = pd.DataFrame({"grade": [1.0, 2, -1, 3, 9, 2]})
    labels = {"grade": {-1: "refused", 1: "low", 2: "mid", 3: "high", 9: "not asked"}}
    missing = {"grade": [-1, {"lo": 8, "hi": 9}]}
    pyreadstat.write_sav(
        table, path := tmp_path / "t.sav", variable_value_labels=labels, missing_ranges=missing
    )
    grade = read_table(path).grade
    assert [*grade.cat.categories] == ["low", "mid", "high"]
    assert values(grade) == ["low", "mid", None, "high", None, "mid"]


def test_statas_extended_missing_values_are_missing_and_no_levels(tmp_path):
    table = pd.DataFrame({"works": np.array([0, 1, "a", 1], object)})
    labels = {"works": {0: "no", 1: "yes", "a": "refused"}}
    pyreadstat.write_dta(
        table,
        path := tmp_path / "t.dta",
        variable_value_labels=labels,
        missing_user_values={"works": ["a"]},
    )
    works = read_table(path).works
    assert ([*works.cat.categories], values(works)) == (
        ["no", "yes"],
        ["no", "yes", None, "yes"],
    )


def test_havens_tagged_and_declared_missing_codes_have_no_label():
    import xarray

    names = ["no", "yes", "refused", "not asked"]
    codes = xarray.DataArray([0, 1, np.nan, 9], {"dim_0": names}, "dim_0")
    attributes = {"class": ["haven_labelled"], "labels": codes, "na_values": [9]}
    assert r_files._value_labels(r_files._Object(None, attributes)) == {0: "no", 1: "yes"}


def test_an_r_time_with_no_zone_is_marked_as_utc_with_a_notice():
    column = r_files._Object(np.array([86_400.0]), {"class": ["POSIXct"], "tzone": [""]})
    with pytest.warns(RVMWarning, match="'t' has times with no time zone"):
        assert r_files._column("t", column)[0] == pd.Timestamp("1970-01-02", tz="UTC")
