import os
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

from stanrvm import RVMError, read_table, rvm, write_table
from stanrvm.sklearn import RVMClassifier
from tests.examples import ROOT, claims, responses, run_python

TABLE = pd.DataFrame({"a": ["é→"]})
posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, pipes and a shell")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_file_that_is_replaced_keeps_its_mode(mode):
    write_table(TABLE, "t")
    os.chmod("t", mode)
    write_table(TABLE, "t")
    assert os.stat("t").st_mode & 0o777 == mode


@posix
def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_table(TABLE, "pipe")
        assert reader.read().decode() == '"a"\n"é→"\n'
    assert (tmp_path / "pipe").is_fifo()


def test_a_name_may_start_with_a_tilde():
    write_table(TABLE, "~data.csv")
    assert read_table("~data.csv").equals(TABLE)


@posix
@pytest.mark.slow
def test_redirected_output_is_utf_8_and_a_closed_one_is_an_error():
    claims().replace({"ok": "é→"}).to_csv("t.csv", index=False)
    rvm("y ~ x1", "t.csv", engine="evidence").save("fit")
    command = f'"{sys.executable}" -m stanrvm predict fit t.csv'
    env = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "cp1252"}
    said = subprocess.run(command, shell=True, env=env, capture_output=True)
    assert '"p[é→]"' in said.stdout.decode()
    said = subprocess.run(f"{command} >&-", shell=True, env=env, capture_output=True)
    assert (said.returncode, said.stderr) == (
        1,
        b"stanrvm: error: Standard output is closed.\n",
    )


@pytest.mark.parametrize("noise", [1e-300, 1e-12, 1e300])
def test_an_extreme_noise_is_refused(noise):
    with pytest.raises(RVMError, match="noise="):
        rvm("cost ~ x1", responses(), noise=noise)


@pytest.mark.slow
def test_one_job_of_cross_validation_needs_no_extra():
    code = """
import sys
sys.modules.update(sklearn=None, joblib=None)
from stanrvm import cross_validate, datasets
print(cross_validate("y ~ .", datasets.simulate(seed=1), folds=2, engine="evidence").rows)
"""
    assert run_python(code).stdout == "60\n"


def test_the_estimators_take_polars_text_and_an_array_after_a_frame():
    x, y = claims().drop(columns="y"), claims().y
    own, other = (
        RVMClassifier(engine="evidence", random_state=0).fit(table, y)
        for table in (x, pl.from_pandas(x))
    )
    wanted = own.predict_proba(x)
    np.testing.assert_allclose(other.predict_proba(pl.from_pandas(x)), wanted)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        for array in (x.to_numpy(), x.to_numpy().astype(str), x.to_numpy().tolist()):
            np.testing.assert_allclose(own.predict_proba(array), wanted)
