import pickle

import numpy as np
import pandas as pd
import pytest

from stanrvm import RVMError, plots, rvm
from stanrvm._design.times import Calendar, day_of_year, month_days
from tests.examples import encode, expected, replay

DAYS = pd.date_range("2019-03-01", periods=200, freq="4D")


def table(when):
    return pd.DataFrame({"when": when, "y": np.sin(np.arange(len(when)))})


def parts(when):
    return [name[5:-1] for name in encode("y ~ when", table(when)).encoder.layout.names]


def test_a_date_has_a_trend_and_the_cycles_that_the_rows_span():
    week = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
    month = ["day of month", "days left in month"]
    assert parts(DAYS) == ["trend", "year sin", "year cos", *week, "day of year", *month]
    assert parts(DAYS[:40]) == ["trend", *week, *month]
    assert parts(pd.date_range("2020", periods=20, freq="7D")) == ["trend", *month]
    assert parts(pd.date_range("2020", periods=60, freq="h")) == ["trend", "day sin", "day cos"]
    assert parts(pd.date_range("2020", periods=20, freq="h").time) == ["day sin", "day cos"]
    x = encode("y ~ when", table(DAYS)).rows.x
    np.testing.assert_array_equal(x[:, 3:10].argmax(axis=1), DAYS.dayofweek)
    np.testing.assert_allclose(np.diff(x[:, 0]), 4)


@pytest.mark.parametrize(
    "spelt",
    [
        DAYS.date,
        DAYS.as_unit("s"),
        DAYS.as_unit("ns"),
        DAYS.strftime("%Y-%m-%d"),
        DAYS.strftime("%Y-%m-%dT%H:%M:%S"),
        DAYS.to_period("D"),
        DAYS.tz_localize("Asia/Tokyo"),
        pd.array(DAYS.date, "date32[pyarrow]"),
    ],
)
def test_every_spelling_of_a_date_is_read_alike(spelt):
    plain = encode("y ~ when", table(DAYS))
    np.testing.assert_array_equal(encode("y ~ when", table(spelt)).rows.x, plain.rows.x)
    np.testing.assert_array_equal(replay(plain, table(spelt)), plain.rows.x)


def test_new_times_are_read_on_the_training_rows_clock():
    local = pd.date_range("2020", periods=90, freq="7h", tz="America/New_York")
    design = encode("y ~ when", table(local))
    for same in (local.tz_convert("UTC"), local.strftime("%Y-%m-%d %H:%M%z")):
        np.testing.assert_array_equal(replay(design, table(same)), design.rows.x)


def test_durations_and_differences_are_days():
    data = table(DAYS).assign(end=DAYS + pd.to_timedelta(np.arange(200), "h"))
    for formula in ("y ~ I(end - when)", "y ~ stay"):
        x = encode(formula, data.assign(stay=data.end - data.when)).rows.x
        np.testing.assert_allclose(x[:, 0], np.arange(200) / 24, atol=1e-9)


def test_few_dates_as_text_and_any_in_factor_stay_labels():
    text = table(np.repeat(DAYS[:20].strftime("%Y-%m-%d"), 3))
    assert encode("y ~ factor(when)", text).rows.x.shape[1] == 20
    assert encode("y ~ when", text[:30]).rows.x.shape[1] == 10


@pytest.mark.parametrize(
    ("values", "message"),
    [([1.5], "held a date"), (["03/04/2020"], "'03/04/2020'.*form"), (["2020-02-31"], "form")],
)
def test_what_is_not_a_date_is_refused_at_prediction(values, message):
    with pytest.raises(RVMError, match=f"'when'.*{message}"):
        replay(encode("y ~ when", table(DAYS)), table(values))


def test_a_date_is_not_a_response():
    with pytest.raises(RVMError, match="'when' holds dates"):
        encode("when ~ y", table(DAYS))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Predicting far")
def test_seasons_and_weekends_are_carried_into_the_future():
    rng, when = np.random.default_rng(0), pd.date_range("2018", periods=1_300)
    mean = 2 * np.cos(2 * np.pi * when.dayofyear / 365) + 3 * (when.dayofweek > 4)
    data = pd.DataFrame({"when": when, "y": mean + rng.normal(0, 0.5, 1_300)})
    data.loc[::50, "when"] = pd.NaT
    fit = rvm("y ~ when", data[:1_100], missing="keep", seed=1)
    later = data[1_100:].dropna()
    assert fit.evaluate(later).overall.rmse < 0.6
    np.testing.assert_array_equal(
        expected(pickle.loads(pickle.dumps(fit)), data), expected(fit, data)
    )
    assert len(plots.effect(fit, "when").lines[0].get_xdata()) == 200


def test_days_of_the_month_and_of_the_year_are_those_of_pandas():
    dates = pd.date_range("1896", "2105")
    days = (dates - pd.Timestamp("1970")).days.to_numpy() + 0.4
    np.testing.assert_array_equal(
        month_days(days), [dates.day, dates.days_in_month - dates.day]
    )
    assert set(day_of_year(days)[(dates.month == 12) & (dates.day == 25)]) == {299}


@pytest.mark.parametrize(
    ("frequency", "cycles"),
    [
        ("D", {"year", "season", "month", "week"}),
        ("W", {"year", "season", "month"}),
        ("MS", {"year", "season"}),
        ("ME", {"year", "season"}),
        ("YS", set()),
    ],
)
def test_only_cycles_that_the_dates_can_show_are_offered(frequency, cycles):
    dates = pd.Series(pd.date_range("2010", "2022", freq=frequency))
    assert set(Calendar.of("day", dates, reads_text=False).cycles) == cycles


def test_text_with_no_offset_is_read_alike_whatever_the_other_rows_have():
    calendar, texts = (
        Calendar("date", "Asia/Tokyo", ()),
        ["2021-01-01 09:00", "2021-01-01T00:00Z"],
    )
    first, second = calendar.days("day", pd.Series(texts))
    assert first == second
