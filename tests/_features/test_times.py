"""Hour, weekday and season, in the column's own zone, however the times are held."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from telling import small, through_csv, told

from growelm import AutoELMRegressor
from growelm._data.times import as_datetime, offsets_at

pytestmark = pytest.mark.filterwarnings("error")


def traffic(zone=None, hours=24 * 80, start="2024-01-20"):
    """In New York the clocks change on 10 March, in the 51st day."""
    when = pd.date_range(start, periods=hours, freq="h", tz=zone)
    y = 3 * when.hour.isin([7, 8, 9]) + 2 * (when.day_of_week > 4)
    return pd.DataFrame({"when": when}), y + np.random.default_rng(0).normal(0, 0.2, hours)


@pytest.mark.parametrize("zone", [None, "America/New_York", "Asia/Kathmandu"])
def test_hour_and_weekday_hold_on_later_rows_and_past_a_clock_change(zone):
    X, y = traffic(zone)
    assert AutoELMRegressor(random_state=0).fit(X[:1000], y[:1000]).score(X[1300:], y[1300:]) > 0.95


@pytest.mark.parametrize(("step", "years"), [("D", 2), ("W", 4), ("MS", 12)])
def test_the_season_holds_in_a_later_year(step, years):
    when = pd.date_range("2010-01-01", f"{2011 + years}-01-01", freq=step)
    y = np.cos(when.month / 12 * 2 * np.pi) + np.random.default_rng(0).normal(0, 0.1, len(when))
    X, y, early = pd.DataFrame({"when": when}), np.asarray(y), when.year < 2010 + years
    assert (
        AutoELMRegressor(random_state=0).fit(X[early], y[early]).score(X[~early], y[~early]) > 0.88
    )


@pytest.mark.parametrize(
    ("step", "count", "periods"),
    [
        ("100ms", 300, []),
        ("h", 100, [24]),
        ("D", 100, [168]),
        ("D", 400, [168, 8766]),
        ("MS", 100, [8766]),
        ("YS", 50, []),
    ],
)
def test_only_the_cycles_that_the_data_can_show_are_features(step, count, periods):
    X = pd.DataFrame({"when": pd.date_range("1950-01-01", periods=count, freq=step)})
    dials = small().fit(X, np.arange(count)).network_._layers.encoding.dials
    assert (
        sorted({round(step * slots / 3600) for _, _, step, slots, wraps in dials if wraps})
        == periods
    )


def test_a_trend_is_learned_and_goes_on():
    X = pd.DataFrame({"when": pd.date_range("2020-01-01", periods=1000, freq="D")})
    y = np.linspace(0, 10, 1000) + np.random.default_rng(0).normal(0, 0.1, 1000)
    model = AutoELMRegressor(random_state=0).fit(X, y)
    assert model.score(X, y) > 0.99
    later = model.predict(pd.DataFrame({"when": pd.date_range("2023", "2040", freq="11D")}))
    assert later[0] == pytest.approx(10.97, abs=0.2)
    assert 20 < later.max() < 0.01 * (pd.Timestamp("2040") - X.when[0]).days
    with told("when", "far outside", "1970-01-01"):
        model.predict(pd.DataFrame({"when": pd.to_datetime([1.6e9])}))


FORMS = {
    "seconds": lambda X: X.assign(when=X.when.dt.as_unit("s")),
    "nanoseconds": lambda X: X.assign(when=X.when.dt.as_unit("ns")),
    "csv": lambda X: through_csv(X.to_csv(index=False)),
    "iso": lambda X: X.assign(when=[each.isoformat() for each in X.when]),
    "timestamps": lambda X: X.astype(object),
    "datetimes": lambda X: pd.DataFrame(
        {"when": [t.to_pydatetime() for t in X.when]}, dtype=object
    ),
    "polars": lambda X: pl.from_pandas(X).with_columns(pl.col("when").dt.cast_time_unit("ms")),
    "arrow": pa.Table.from_pandas,
    "arrow in pandas": lambda X: pa.Table.from_pandas(X).to_pandas(types_mapper=pd.ArrowDtype),
    "dicts": lambda X: X.to_dict("records"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "zone", [None, "UTC", "America/New_York", dt.timezone(dt.timedelta(hours=5.5))], ids=str
)
def test_every_form_of_the_times_gives_the_same_model(form, zone):
    if form == "polars" and isinstance(zone, dt.timezone):
        zone = "Asia/Kolkata"  # Polars has no bare offsets
    X, y = traffic(zone, 500, "2024-03-01")
    model, other = small().fit(X, y), FORMS[form](X)
    assert_array_equal(small().fit(other, y).predict(X), model.predict(X))
    assert_array_equal(model.predict(other), model.predict(X))
    clock = X.when.dt.tz_localize(None) - pd.Timestamp(0)
    assert_array_equal(model.network_.codes(other)[:, 0], clock.dt.total_seconds())


def test_the_same_instants_in_another_zone_give_the_same_answers():
    X, y = traffic("America/New_York")
    model = small().fit(X[:500], y[:500])
    for zone in "UTC", "Asia/Tokyo":
        moved = X.assign(when=X.when.dt.tz_convert(zone))
        for other in moved, FORMS["csv"](moved), pl.from_pandas(moved):
            assert_array_equal(model.predict(other), model.predict(X))
    as_json = pd.DataFrame(json.loads(X.to_json(orient="records", date_format="iso")))
    assert_array_equal(model.predict(as_json), model.predict(X))
    alone = [model.network_.predict(row)[0, 0] for row in as_json[1190:1210].to_dict("records")]
    assert_array_equal(alone, model.predict(X[1190:1210]))


def test_a_doubt_about_the_zone_is_told():
    X, y = traffic("America/New_York")
    naive, text = X.assign(when=X.when.dt.tz_localize(None)), FORMS["csv"](X)
    for first, second, phrase in (
        (X, naive, "without a time zone"),
        (naive, X, "with a time zone"),
        (text, X.assign(when=X.when.dt.tz_convert("UTC")), "no zone's name"),
        (text[:500], text, "no zone's name"),
    ):
        model = small().fit(first, y[: len(first)])
        with told("when", phrase):
            model.predict(second)
    with told("when", "without a time zone"):
        small().fit(pd.concat([text[:100], FORMS["csv"](naive[:100])]), y[:200])


def test_an_offset_of_zero_may_be_london():
    X, y = traffic("Europe/London", 24 * 100)
    text = FORMS["csv"](X)
    for first, second in (
        (text[:500], text),
        (text[-500:], text),
        (text, X.assign(when=X.when.dt.tz_convert("UTC"))),
    ):
        model = small().fit(first, y[: len(first)])
        with told("when", "no zone's name"):
            model.predict(second)


def test_numbers_and_other_spellings_in_place_of_times_are_told():
    X, y = traffic(hours=200)
    model, seconds = small().fit(X, y), (X.when - pd.Timestamp(0)) // pd.Timedelta("1s")
    with pytest.raises(ValueError, match=r"'when' holds times, but has 17\d{11}.*unit='ms'"):
        model.predict(X.assign(when=seconds * 1000))
    with told("when", "read as seconds"):
        assert_array_equal(model.predict(X.assign(when=seconds)), model.predict(X))
    with pytest.raises(ValueError, match=r"'when' held times.*'20/01/2024'.*format="):
        model.predict(X.assign(when=X.when.dt.strftime("%d/%m/%Y")))
    declared = small(column_kinds={"when": "time"})
    unix = X.assign(when=seconds)
    assert_array_equal(declared.fit(unix, y).predict(unix), model.predict(X))
    with told("when", "seconds since 1970"):
        declared.fit(X.assign(when=seconds // 86400), y)


def test_a_stray_word_among_iso_times_is_missing():
    X, y = traffic(hours=200)
    text = FORMS["csv"](X)
    text.loc[5, "when"], X.loc[5, "when"] = "unknown", pd.NaT
    with told("when", "'unknown'"):
        model = small().fit(text, y)
    assert_array_equal(model.predict(X), small().fit(X, y).predict(X))


def test_dates_may_be_categories_or_numbers():
    X, y = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", "2021-06-01"] * 20)}), [1.0, 5] * 20
    for kind in "category", "number":
        model = small(column_kinds={"day": kind}).fit(X, y)
        assert model.columns_[0].kind == kind
        assert_array_equal(model.predict(X.assign(day=X.day.dt.date)), model.predict(X))


@pytest.mark.parametrize("zone", ["Europe/Dublin", "Australia/Lord_Howe", "America/Sao_Paulo"])
def test_offsets_are_those_of_pandas(zone):
    when = pd.date_range("2017-01-01", "2019-12-31", freq="47min", tz="UTC")
    local = when.tz_convert(zone).tz_localize(None) - when.tz_localize(None)
    seconds = (when - pd.Timestamp(0, tz="UTC")).total_seconds().to_numpy()
    assert_array_equal(offsets_at(zone, seconds), local.total_seconds())


LAYOUTS = [
    *("%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%d %b %Y", "%d-%b-%Y", "%d%b%Y", "%A, %B %d, %Y"),
    *("%Y %b %d", "%Y/%m/%d %H:%M:%S.%f", "%b %d, %Y %I:%M %p", "%B %d, %Y at %I%p"),
    *("%Y-%m-%d %I:%M %p", "%a %b %d %H:%M:%S %Y", "%a, %d %b %Y %H:%M:%S %z"),
    *("%d/%b/%Y:%H:%M:%S %z", "%Y-%m-%d %H:%M:%S UTC"),
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_dates_that_need_no_guess_are_times(layout):
    when = pd.Series(pd.date_range("2023-12-20", periods=120, freq="31h"))
    when = when if "%H" in layout or "%I" in layout else when.dt.normalize()
    if "%z" in layout or "UTC" in layout:
        when = when.dt.tz_localize("UTC" if "UTC" in layout else "-03:30")
    X, y = when.to_frame("when"), np.arange(120) % 7
    text = X.assign(when=when.dt.strftime(layout))
    model = small(max_nodes=8).fit(text, y)
    expected = small(max_nodes=8).fit(X, y).predict(X)
    assert model.columns_[0].kind == "time"
    assert_array_equal(model.predict(text), expected)
    assert model.network_.predict({"when": text.when[5]})[0, 0] == pytest.approx(expected[5])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024/8/5", dt.datetime(2024, 8, 5)),
        (" 1st  September 2024 ", dt.datetime(2024, 9, 1)),
        ("Aug 18, 2024 3:05\u202fPM", dt.datetime(2024, 8, 18, 15, 5)),
        ("12:30 a.m. 18 AUG 2024", dt.datetime(2024, 8, 18, 0, 30)),
        ("18 Aug 2024 12:00 GMT+0200", dt.datetime(2024, 8, 18, 10, tzinfo=dt.UTC)),
        ("2024/08/18 12:00+02:00", dt.datetime(2024, 8, 18, 10, tzinfo=dt.UTC)),
        ("20240818T150500.5Z", dt.datetime(2024, 8, 18, 15, 5, 0, 500_000, dt.UTC)),
        *((text, None) for text in ("05/08/2024", "18/08/2024", "2024/18/08", "18 Aug 24")),
        *((text, None) for text in ("Aug 2024", "18 Aug", "May", "Monday", "Mon 5 2024", "3:05")),
        *((text, None) for text in ("2024.1.3", "1.2.2024", "2024", "2024.08", "1234/5/6")),
        *((text, None) for text in ("30 Feb 2024", "Room 5, May 2024", "5h May 2024", "A-2024-5")),
        *((text, None) for text in ("2024/08/18 13:05 PM", "2024/08/18 3:05 EST", "2024/08/18 7")),
        *((text, None) for text in ("2024/08/18 3:05 - 4:05", "2024/08/18 9:00-10:00", "\udc80")),
    ],
    ids=ascii,
)
def test_no_part_of_a_date_is_guessed(text, expected):
    assert as_datetime(text) == expected


def test_dates_that_are_categories_stay_so():
    X, y = pd.DataFrame({"day": ["18 Aug 2024", "19 Aug 2024"] * 20}), [1.0, 5] * 20
    model = small(column_kinds={"day": "category"}).fit(X, y)
    assert_array_equal(model.network_.codes(X[:2]), [[0], [1]])
