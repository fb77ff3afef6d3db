import bz2
import gzip
import lzma

import numpy as np
import openpyxl
import pandas as pd
import pytest

from stanrvm import RVMError, RVMWarning, read_table, rvm, write_table
from stanrvm._support import limits
from tests.examples import quick, responses

CLEAN = "size,n,town,y\n1234.5,1,Orléans,yes\n-0.25,2,Saint Lô,no\n,3,Orléans,no\n"
TABLE = pd.DataFrame(
    {
        "size": [1234.5, -0.25, np.nan],
        "n": [1, 2, 3],
        "town": ["Orléans", "Saint Lô", "Orléans"],
        "y": ["yes", "no", "no"],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
ARFF = """% A comment
@RELATION towns
@ATTRIBUTE size REAL
@attribute 'n' integer [1, 3]
@attribute town {Orléans, 'Saint Lô'}
@attribute y{yes,no}
@outputs y
@data
1234.5, 1, Orléans, yes
% Another
-0.25, 2, 'Saint Lô', no
?, 3, Orléans, no
"""
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands": EUROPEAN.replace("1234", "1.234"),
    "quoted thousands": CLEAN.replace("1234.5", '"1,234.5"').replace("-", "\u2212"),
    "ledger": CLEAN.replace("-0.25", "0.25-").replace("12", "\uff11\uff12"),
    "declared separator": "sep=;\n" + EUROPEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")},
    "titles": "Survey of towns\nExported:,2026-01-05,,\n\n" + CLEAN,
    "blank lines": CLEAN.replace("\n", "\n\n \n"),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "spaces": CLEAN.replace("\n,", "\nNA,")
    .replace("Saint Lô", '"Saint Lô"')
    .replace(",", "  "),
    "padding": CLEAN.replace(",", " ,\xa0 ")
    .replace("Saint Lô", "Saint Lô ")
    .replace("yes", "yes  "),
    "padded quotes": CLEAN.replace("Saint Lô", ' "Saint Lô" '),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("-0.25", "size,n,town,y\n-0.25"),
    **{
        f"missing as {m}": CLEAN.replace("\n,", f"\n{m},")
        for m in ("NA", "?", "#N/A", "null", "-")
    },
    "gzip": gzip.compress(EUROPEAN.encode("utf-16")),
    "arff": ARFF,
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "t").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "t", **options)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_table(form, read):
    pd.testing.assert_frame_equal(read(FORMS[form]), TABLE, check_exact=True)


def test_workbooks_and_parquet_give_the_clean_table(tmp_path):
    TABLE.to_parquet(tmp_path / "t.parquet")
    TABLE.to_excel(path := tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    book = openpyxl.load_workbook(path)
    book.active["A1"] = "Survey of towns"
    book.save(path)
    for each in (path, tmp_path / "t.parquet"):
        pd.testing.assert_frame_equal(read_table(each), TABLE)
    book.create_sheet("Notes")["A1"] = "Hello"
    book.save(path)
    with pytest.raises(RVMError, match=r"'Sheet1', 'Notes'.*sheet="):
        read_table(path)
    pd.testing.assert_frame_equal(read_table(path, sheet="Sheet1"), TABLE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;b\n1,234;x\n5;y\n", r"'1,234', in column 'a' on line 2.*decimal="),
        ("a;b\n1.234;x\n5;y\n", r"'1.234'.*decimal="),
        ("a,b\n1,2\n3\n4,5\n", "Line 3 has 1 cell"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells"),
        ('a,b\n1,"x\n2,y\n', "Line 2 has a quote"),
        ("1.5,2\n3,4\n", "Line 1 should hold the column names"),
        ("a,a\n1,2\n", "More than one column is named 'a'"),
        ("a,b\n", "no rows"),
        ("", "empty"),
        ("a,b\n1,Москва\n".encode("cp1251"), "encoding="),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (b"PK\x03\x04 not a zip", "not an xlsx"),
        (ARFF.replace("-0.25", "big"), "'size' is declared numeric, but line 11"),
    ],
    ids=range(13),
)
def test_an_ambiguous_or_broken_file_names_the_cause(content, message, read):
    with pytest.raises(RVMError, match=message):
        read(content)


def test_options_settle_what_the_file_cannot(read):
    assert read("a;b\n1,234;x\n", decimal=",").a[0] == 1.234
    assert read("a;b\n1,234;x\n", decimal=".").a[0] == 1234
    assert read("a;b\n1,234;0,5\n").a[0] == 1.234
    assert read("a,b\n1,Москва\n".encode("cp1251"), encoding="cp1251").b[0] == "Москва"
    assert list(read("x,y\na,b\n1,2\n", header=2)) == ["a", "b"]


def test_a_level_named_none_or_na_is_kept_and_reported(read):
    content = "cover,n\nNone,1\nNA,NA\nFull,3\n"
    with pytest.warns(RVMWarning, match=r"'cover' has 'None', 'NA' \(2 rows\), kept.*missing="):
        table = read(content)
    assert table.cover.tolist() == ["None", "NA", "Full"]
    assert table.n.isna().tolist() == [False, True, False]
    assert read(content, missing=["NA"]).cover.isna().tolist() == [False, True, False]


def test_a_second_header_is_named_with_remedies_that_work(read):
    content = "age,y\nyears,kind\n" + "1,a\n2,b\n" * 3
    with pytest.raises(RVMError, match=r"Line 2 has words.*header=2.*missing=\['years'\]"):
        read(content)
    assert list(read(content, header=2)) == ["years", "kind"]
    assert read(content, missing=["years"]).age.sum() == 9


def test_a_stray_word_is_pointed_out(read):
    with pytest.warns(RVMWarning, match="'age' is read as text.*line 5 has 'old'"):
        read("age,y\n\n1,a\n2,b\nold,a\n" + "1,a\n2,b\n" * 3)


def test_a_total_is_left_out_aloud(read):
    with pytest.warns(RVMWarning, match="line 4.*'Total'"):
        assert read("g,n\na,1\nb,2\nTotal,3\n").n.tolist() == [1, 2]


def test_codes_booleans_and_shares_keep_their_meaning(read):
    table = read("zip,ok,share,cost\n01234,TRUE,12.5%,$3\n75001,false,3%,($4.50)\n")
    assert table.to_dict("list") == {
        "zip": ["01234", "75001"],
        "ok": [True, False],
        "share": [0.125, 0.03],
        "cost": [3, -4.5],
    }


def test_labels_that_differ_by_case_or_spaces_are_reported():
    data = responses()
    data.loc[0, "region"], data.loc[1, "y"] = "East ", "OK"
    with pytest.warns(RVMWarning) as caught:
        quick("categorical", "evidence", data.assign(kind=data.y))
    assert "'east', 'East '" in str(caught[0].message)
    assert "'OK', 'ok'" in str(caught[1].message)


def test_a_path_serves_as_data_and_text_columns_stay_text(tmp_path):
    data = responses().assign(
        region=lambda d: d.region.map({"east": "1", "south": "None", "west": "w"})
    )
    data.to_csv(tmp_path / "all.csv", sep=";", decimal=",", index=False)
    data[data.region == "1"].to_csv(tmp_path / "ones.csv", index=False)
    with pytest.warns(RVMWarning, match="'None'"):
        fit = rvm("y ~ x1 + region", tmp_path / "all.csv", engine="evidence", seed=1)
    assert fit.draws().equals(rvm("y ~ x1 + region", data, engine="evidence", seed=1).draws())
    assert fit.predict(str(tmp_path / "all.csv")).equals(fit.predict(data))
    ones = fit.predict_proba(tmp_path / "ones.csv")
    np.testing.assert_allclose(ones, fit.predict_proba(data[data.region == "1"]))


def test_written_text_is_never_a_formula_and_reads_back_whole(tmp_path):
    labels = ["=1+1", "+SUM(A1)", "-2+3", "@x", "'=kept", "a;=b", 'say "hi"', "it's"]
    table = pd.DataFrame({"=name": labels, "value": np.geomspace(-1e-300, -1e300, 8) / 3})
    write_table(table, path := tmp_path / "out.csv")
    raw = pd.read_csv(path)
    assert not any(cell[0] in "=+-@" for cell in [*raw.columns, *raw.iloc[:, 0]])
    pd.testing.assert_frame_equal(read_table(path), table, check_exact=True)


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_BYTES", 1000)
    with pytest.raises(RVMError, match="unpacks to over"):
        read(gzip.compress(b"1,2\n" * 1000))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::stanrvm.RVMWarning")
def test_arbitrary_bytes_give_a_table_or_a_package_error(read):
    rng, tables = np.random.default_rng(0), 0
    pieces = [bytes([b]) for b in b",;\t\"'\n\r .-e1a%{}@\\\0\xff"]
    for _ in range(1500):
        form = list(FORMS.values())[rng.integers(len(FORMS))]
        content = bytearray(form.encode() if isinstance(form, str) else form)
        for at in rng.integers(len(content), size=rng.integers(1, 6)):
            content[at : at + rng.choice([0, 1, 30])] = pieces[rng.integers(len(pieces))]
        try:
            tables += len(read(bytes(content))) > 0
        except RVMError:
            continue
    assert tables > 100
