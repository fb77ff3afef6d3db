"""Where a table starts and stops, what its numbers mean, and the other programs' files."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import rdata

from stanrvm import RVMError, RVMWarning, load, read_table, rvm, write_table

EVIDENCE = {"engine": "evidence", "seed": 1}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(content, name="t"):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return name


def read(content, **options):
    table = read_table(written(content), **options)
    return table.astype(object).where(table.notna(), None).to_dict("list")


def sheet(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("t.xlsx")
    return read_table("t.xlsx")


@pytest.mark.parametrize(
    ("content", "table"),
    [
        ("a,b\n1,2\n,\n3,4\n,\n", {"a": [1, None, 3, None], "b": [2, None, 4, None]}),
        ("a\n1\n\n3\n\n", {"a": [1, None, 3]}),
        ("a,b\n1,x,\n2,y\n3,z\n", {"a": [1, 2, 3], "b": ["x", "y", "z"]}),
        ('a,b\n1,"x\ny"\n2,5" nail\n', {"a": [1, 2], "b": ["x\ny", '5" nail']}),
        (
            "c,,y\nr,big,u\nb,low,v\n",
            {"c": ["r", "b"], "Unnamed: 1": ["big", "low"], "y": ["u", "v"]},
        ),
        (
            '"d"\t"y"\n"ash"\t1.5\t0\n"elm"\t2\t1\n',
            {"Unnamed: 0": ["ash", "elm"], "d": [1.5, 2], "y": [0, 1]},
        ),
        ('"d","site"\n1,"arm"\nNA,NA\n', {"d": [1, None], "site": ["arm", None]}),
        (
            'a,b\n" $-   ",x\n$(1.50),y\n"$4,13,500.00",z\n',
            {"a": [0, -1.5, 413500], "b": [*"xyz"]},
        ),
        ("a,b\n1,0x1F\n2,0x20\n", {"a": [1, 2], "b": ["0x1F", "0x20"]}),
        (
            "a,b\n" + "75001,x\n" * 200 + "01234,x\n",
            {"a": ["75001"] * 200 + ["01234"], "b": ["x"] * 201},
        ),
    ],
    ids=range(10),
)
def test_every_row_and_value_is_read(content, table):
    assert read(content) == table


@pytest.mark.parametrize("content", ["7,1,no\n3,2,yes\n7,1,no\n", "r,u,no\nb,u,yes\nr,v,no\n"])
def test_a_file_with_no_header_says_how_to_read_it(content):
    with pytest.raises(RVMError, match="header=False"):
        read(content)
    table = read(content, header=False)
    assert (list(table), table["V3"]) == (["V1", "V2", "V3"], ["no", "yes", "no"])


@pytest.mark.parametrize("foot", [",,\nNotes:,,\nSource,the ward,\n", "\nNotes\n", ",10,1.0\n"])
def test_notes_and_totals_are_left_out_aloud(foot):
    content = "g,n,p\na,1,0.1\nb,2,0.2\na,3,0.3\nb,4,0.4\n" + foot
    with pytest.warns(RVMWarning, match="Left out line.*footer=0"):
        assert read(content)["n"] == [1, 2, 3, 4]
    if "," in foot:
        assert len(read(content, footer=0, missing=["the ward"])["n"]) == 4 + foot.count("\n")


def test_a_list_is_no_evidence_of_the_decimal_mark():
    content = 'codes,income\n"1,2","45,000"\n3,"52,500"\n'
    with pytest.warns(RVMWarning, match="'codes'"), pytest.raises(RVMError, match="'45,000'"):
        read(content)
    assert read(content, decimal=".") == {"codes": ["1,2", "3"], "income": [45000, 52500]}


def test_a_workbooks_cells_keep_their_types():
    day = datetime.datetime(2026, 3, 4)
    rows = [1.125, "1,2", "1.10", day, True], [], ["NA", "3", "1.1", None, False]
    table = sheet(["dose", "codes", "level", "day", "flag"], *rows)
    assert table.astype(object).where(table.notna(), None).to_dict("list") == {
        "dose": [1.125, None, None],
        "codes": ["1,2", None, "3"],
        "level": ["1.10", None, "1.1"],
        "day": [day, None, None],
        "flag": [True, None, False],
    }


@pytest.mark.parametrize("whole", [True, False])
def test_a_fit_reads_new_files_as_it_read_its_own(whole):
    rows = "".join(f"{k}.{j}00\tŁódź\t{k},{j}5\n" for k in range(1, 10) for j in range(10))
    rows = rows.replace("Łódź", "Kraków", 30).encode("cp1250")
    table = read_table(written(rows), header=False, encoding="cp1250", missing=["-9"])
    rvm("V3 ~ V1 + V2", table[table.V1 > 0], missing="drop", **EVIDENCE).save(
        "fit", training_rows=whole
    )
    new = written("5.000\tŁódź\n8.000\tŁódź\n-9\tKraków\n".encode("cp1250"), "new")
    np.testing.assert_allclose(load("fit").predict(new), [5.05, 8.05, np.nan], atol=0.02)
    plain = written("V1,V2\n5000.5,Łódź\n", "plain")
    np.testing.assert_allclose(load("fit").predict(plain), [5.05], atol=0.02)


def test_arff_is_read_as_weka_reads_it():
    head = "@relation r\n@attribute v {1.1,1.10}\n@attribute c {'a b',x}\n@attribute n real\n"
    body = "@data\n1.1,x,1 % first\n1.10\t'a b'\t?\n1.1, \"a b\", 3\n1.1,'50% \\'?',4\n"
    assert read(head + body) == {
        "v": ["1.1", "1.10", "1.1", "1.1"],
        "c": ["x", "a b", "a b", "50% '?"],
        "n": [1, None, 3, 4],
    }
    assert list(read(head + "@inputs v\n@outputs n\n" + body)) == ["v", "n"]


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels_become_categories(write):
    table = pd.DataFrame({"pain": [2, 1, np.nan], "age": [50, 99, 61], "g": ["a", "", "b"]})
    labels = {"pain": {1: "mild", 2: "bad"}, "age": {99: "refused"}}
    write(table, "t", variable_value_labels=labels)
    with pytest.warns(RVMWarning, match="'age' keeps its codes.*refused"):
        found = read_table("t")
    assert list(found.pain.cat.categories) == ["mild", "bad"]
    assert (found.pain[0], list(found.age)) == ("bad", [50, 99, 61])
    assert found.isna().sum().tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("content", "name"),
    [("+1 1:0.5 3:1\n-1 2:1\n", "LIBSVM"), ('[{"a": 1}]', "JSON"), ("<html>", "HTML")],
)
def test_another_format_is_named(content, name):
    with pytest.raises(RVMError, match=name):
        read(content)


def test_one_of_several_r_frames_is_chosen_by_name():
    rdata.write_rda("t", {"a": pd.DataFrame({"x": [1.5]}), "b": pd.DataFrame({"y": [2.5]})})
    with pytest.raises(RVMError, match=r"'a', 'b'.*sheet="):
        read_table("t")
    assert read_table("t", sheet="b").y.tolist() == [2.5]


WORDS = ["ash", "Saint Lô", 'a "b"', "x,y;z", "it's", "1st", "50% off", "a|b", "é"]


def random_table(rng):
    rows, table = rng.integers(2, 40), {}
    for j in range(rng.integers(2, 7)):
        makers = [
            lambda: (rng.normal(size=rows) * 10.0 ** rng.integers(-3, 7)).round(
                rng.integers(1, 9)
            ),
            lambda: rng.integers(-50, 5_000, rows).astype(float),
            lambda: rng.choice(WORDS, rows),
        ]
        is_missing = (rng.random(rows) < rng.choice([0, 0.3])) & (
            np.arange(rows) % (rows - 1) > 0
        )
        table[f"c{j}"] = pd.Series(makers[rng.integers(3)]()).mask(is_missing)
    return pd.DataFrame(table)


def as_arff(table):
    kinds = (
        f"@attribute {n} {'real' if c.dtype == float else 'string'}\n" for n, c in table.items()
    )
    cells = table.map(lambda v: "?" if pd.isna(v) else repr(v))
    written(
        "".join(
            ["@relation r\n", *kinds, "@data\n", *(",".join(r) + "\n" for r in cells.values)]
        )
    )


def as_rds(table):
    text = {
        n: c.astype(object).where(c.notna(), None) for n, c in table.items() if c.dtype != float
    }
    rdata.write_rds("t", table.assign(**text))


WRITERS = {
    "csv": lambda t: t.to_csv("t", index=False),
    "european": lambda t: t.to_csv(
        "t", sep=";", decimal=",", index=False, encoding="utf-8-sig"
    ),
    "utf-16": lambda t: t.to_csv("t", sep="\t", index=False, encoding="utf-16"),
    "ours": lambda t: write_table(t, "t"),
    "xlsx": lambda t: t.to_excel("t", index=False, engine="openpyxl"),
    "parquet": lambda t: t.to_parquet("t"),
    "arff": as_arff,
    "stata": lambda t: pyreadstat.write_dta(
        t.fillna({n: "" for n in t if t[n].dtype != float}), "t"
    ),
    "spss": lambda t: pyreadstat.write_sav(
        t.fillna({n: "" for n in t if t[n].dtype != float}), "t"
    ),
    "sas": lambda t: pyreadstat.write_xport(
        t.fillna({n: "" for n in t if t[n].dtype != float}), "t"
    ),
    "rds": as_rds,
}


@pytest.mark.parametrize("form", WRITERS)
def test_random_tables_are_read_back_whole_or_refused(form):
    rng, whole = np.random.default_rng(0), 0
    for _ in range(40):
        WRITERS[form](table := random_table(rng))
        try:
            found = read_table("t")
        except RVMError:
            continue
        plain = (t.astype(object).where(t.notna(), None) for t in (found, table))
        pd.testing.assert_frame_equal(*plain, check_column_type=False, rtol=1e-14)
        whole += 1
    assert whole >= 37
