import subprocess
import sys

import numpy as np
import onnx
import pytest

from stanrvm import load, read_table, rvm
from stanrvm._api.cli import main
from tests.examples import ROOT, claims, responses


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = responses().assign(flag=lambda d: 1 + (d.y == "ok")).replace({"low": "=low"})
    data.to_csv("data.csv", sep=";", decimal=",", index=False)
    return data


@pytest.mark.slow
@pytest.mark.usefixtures("few_folds")
def test_fit_summary_evaluate_and_predict_agree_with_python(table, capsys):
    outputs = ["--save", "fit.rvm", "--save-draws", "draws.csv", "--report", "report.html"]
    assert main(["fit", "data.csv", "flag ~ x1", "--event", "2", "--seed", "1", *outputs]) == 0
    fit = load("fit.rvm")
    assert (fit.event, fit.seed) == (2, 1)
    assert read_table("draws.csv").equals(fit.draws())
    assert main(["summary", "fit.rvm"]) == 0
    assert capsys.readouterr().out == f"{fit.summary()}\n" * 2
    assert main(["evaluate", "fit.rvm", "data.csv", "--decision", "0.8"]) == 0
    assert capsys.readouterr().out == f"{fit.evaluate(table, 0.8)}\n"
    assert main(["predict", "fit.rvm", "data.csv", "-o", "said.csv"]) == 0
    np.testing.assert_array_equal(read_table("said.csv")["p[2]"], fit.predict_proba(table)[2])


@pytest.mark.slow
@pytest.mark.usefixtures("few_folds")
def test_predictions_print_as_csv_that_is_safe_in_a_spreadsheet(capsys):
    for formula, header in [
        ("cost ~ x1", '"mean","lower","upper"'),
        ("kind ~ x1", '"p[=low]"'),
    ]:
        main(["fit", "data.csv", formula, "--engine", "evidence", "--save", "fit.rvm"])
        capsys.readouterr()
        assert main(["predict", "fit.rvm", "data.csv"]) == 0
        lines = capsys.readouterr().out.splitlines()
        assert header in lines[0]
        assert len(lines) == 91
    assert any(line.startswith('"\'=low"') for line in lines)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "none.csv", "y ~ ."], "Cannot read none.csv"),
        (["fit", "data.csv", "y ~ x3"], "no column 'x3'"),
        (["fit", "data.csv", "y ~ x1", "--save", "data.csv"], "named twice"),
        (["fit", "data.csv", "y ~ x1", "--save", "none/fit.rvm"], "Cannot write"),
        (["summary", "data.csv"], "not a saved fit"),
    ],
)
def test_an_error_is_one_message_and_a_status_of_one(arguments, message, capsys):
    assert main(arguments) == 1
    printed, said = capsys.readouterr()
    assert not printed
    assert said.count("stanrvm: error: ") == 1
    assert message in said


@pytest.mark.slow
def test_doctor_reports_what_is_ready_and_what_is_not(programs, tmp_path, monkeypatch, capsys):
    assert main(["doctor"]) == 0
    assert str(programs["generic"]) in capsys.readouterr().out
    monkeypatch.setenv("STANRVM_CACHE", str(tmp_path / "empty"))
    command = [sys.executable, "-m", "stanrvm", "doctor", "--check"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")
    assert "not compiled yet" in done.stdout
    assert not (tmp_path / "empty").exists()


@pytest.mark.slow
@pytest.mark.usefixtures("few_folds")
def test_effects_explain_and_export_agree_with_python(table, capsys):
    main(["fit", "data.csv", "kind ~ x1 + region", "--engine", "evidence", "--save", "fit.rvm"])
    fit = load("fit.rvm")
    assert main(["export", "fit.rvm", "--onnx", "fit.onnx", "--without-rows", "bare.rvm"]) == 0
    assert [each.name for each in onnx.load("fit.onnx").graph.input] == ["x1", "region"]
    assert main(["effects", "fit.rvm", "--term", "x1", "--by", "region", "-o", "e.csv"]) == 0
    wanted = fit.effects(terms="x1", by="region").estimate
    np.testing.assert_array_equal(read_table("e.csv").estimate, wanted)
    assert main(["explain", "bare.rvm", "data.csv", "-o", "why.csv"]) == 0
    np.testing.assert_allclose(
        read_table("why.csv")["x1[mid]"], fit.explain(table)["mid", "x1"]
    )
    capsys.readouterr()
    assert main(["summary", "fit.rvm", "--format", "latex"]) == 0
    assert capsys.readouterr().out == fit.summary().to_latex()
    assert main(["effects", "bare.rvm"]) == main(["export", "fit.rvm"]) == 1


def test_keep_copies_columns_and_a_read_only_file_is_left_alone(tmp_path, capsys):
    data, fit, out = (str(tmp_path / name) for name in ("data.csv", "fit.rvm", "out.csv"))
    table = claims().assign(code=[f"{k:05}" for k in range(90)])
    table.to_csv(data, index=False)
    rvm("y ~ x1", table, engine="ep", seed=1).save(fit)
    for command in ("predict", "explain"):
        assert main([command, fit, data, "--keep", "code", "y", "-o", out]) == 0
        assert read_table(out).iloc[:, :2].to_dict("list") == table[["code", "y"]].to_dict(
            "list"
        )
    (tmp_path / "out.csv").chmod(0o444)
    assert main(["predict", fit, data, "-o", out]) == 1
    assert "baseline" in read_table(out)
    assert main(["fit", data, "y ~ x1", "--missing", "keep"]) == 1
    said = capsys.readouterr().err
    assert "read-only" in said
    assert "--gaps keep" in said
