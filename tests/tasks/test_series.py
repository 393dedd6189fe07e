"""Reading tables of measurements."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from support import write, write_table

from seqkit import SeqkitError
from seqkit.task.forecast.reading import read_recording
from seqkit.task.forecast.settings import ForecastData

DAYS = [datetime(2024, 1, 10) + timedelta(days=i) for i in range(6)]
VALUES = [1234.5, 2.25, -3.0, 4.5, 5.75, 6.0]


def read(source, **options):
    return read_recording(source, ForecastData(**options), None)


def column(recording):
    return recording.series[0].values[:, 0].tolist()


def shown(recording):
    return recording.series[0].clock.show(recording.series[0].times)


SPELLINGS = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%B %d, %Y"]
SPELLINGS += ["%Y%m%d", "%Y年%m月%d日", "%Y-%m-%d %H:%M:%S", "%m/%d/%Y %I:%M %p"]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_dates_in_the_usual_spellings(spelling):
    rows = [
        ("When", "x"),
        *((day.strftime(spelling), x) for day, x in zip(DAYS, VALUES, strict=True)),
    ]
    recording = read(
        write_table("data.csv", rows, ";"), time="when" if spelling == "%Y%m%d" else None
    )
    assert shown(recording) == [day.date().isoformat() for day in DAYS]
    assert column(recording) == VALUES


@pytest.mark.parametrize(
    "spell",
    [
        lambda x: f"{x:,.2f}",
        lambda x: f"{x}".replace(".", ","),
        lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,")),
        lambda x: f"{x:,.2f}".translate(str.maketrans(",.-", " ,−")),
        lambda x: f"{x:e}",
    ],
)
def test_numbers_in_the_usual_spellings(spell):
    assert (
        column(read(write_table("data.csv", [("t", "x"), *enumerate(map(spell, VALUES))], ";")))
        == VALUES
    )


@pytest.mark.parametrize(
    ("content", "message", "setting", "wanted"),
    [
        (
            "date,x\n01/02/2024,1\n02/02/2024,2\n",
            r"line 2.*data\.day_first",
            {"day_first": True},
            [1, 2],
        ),
        ("t;x\n1;1,234\n2;2,500\n", r"'1,234'.*data\.decimal", {"decimal": ","}, [1.234, 2.5]),
        (
            "t,run,x\n" + "".join(f"{t},{run},{t}\n" for run in "ab" for t in range(5)),
            r"line 7: the clock starts again.*data\.id",
            {"id": "run"},
            [0, 1, 2, 3, 4],
        ),
        (
            "t,run,x\n" + "".join(f"{t},{run},{t}\n" for t in range(5) for run in "ab"),
            r"line 3: many times come again.*data\.id",
            {"id": "run"},
            [0, 1, 2, 3, 4],
        ),
    ],
    ids=["day or month", "decimal or thousands", "restarting clock", "interleaved series"],
)
def test_ambiguity_names_the_setting_that_settles_it(content, message, setting, wanted):
    with pytest.raises(SeqkitError, match=message):
        read(write("data.csv", content))
    assert column(read(write("data.csv", content), **setting)) == wanted


def test_a_gap_is_filled_from_the_past_and_counted(caplog):
    recording = read(write("data.csv", "1\n2\n\n4\n"))
    assert column(recording) == [1, 2, 2, 4]
    assert recording.series[0].observed[:, 0].tolist() == [True, True, False, True]
    assert "filled from the past: 1" in caplog.text


def test_missing_days_are_filled_and_a_repeat_is_named(caplog):
    rows = [("date", "x"), *((f"2024-03-0{day}", x) for day, x in ((1, 1), (2, 2), (5, 3), (5, 4)))]
    assert column(read(write_table("data.csv", rows))) == [1, 2, 2, 2, 4]
    assert "comes again on line 5" in caplog.text


@pytest.mark.parametrize(
    "order",
    [
        range(39, -1, -1),
        np.random.default_rng(0).permutation(40),
        [0, 9, *range(1, 9), *range(10, 40)],
    ],
)
def test_rows_are_put_in_time_order(order):
    assert column(read({"time": list(order), "x": list(order)})) == list(range(40))


@given(st.lists(st.integers(1, 30), min_size=3, max_size=40))
def test_uneven_steps_take_the_latest_value_of_the_past(steps):
    times = np.cumsum(steps)
    series = read({"time": times, "x": times}, step=4).series[0]
    assert (np.diff(series.times) == 4).all()
    assert series.times[-1] == times[-1]
    assert series.values[:, 0].tolist() == [times[times <= now].max() for now in series.times]


def test_months_and_time_zones_keep_their_own_steps():
    ends = ["2023-12-31", "2024-01-31", "2024-02-29", "2024-03-31"]
    assert shown(read({"date": ends, "x": range(4)})) == ends
    summer_time = ["2024-03-31T01:00:00+01:00", "2024-03-31T03:00:00+02:00"]
    assert shown(read({"time": summer_time, "x": [1, 2]})) == [
        "2024-03-31T02:00:00+02:00",
        summer_time[1],
    ]


def test_units_totals_and_a_header_of_two_rows_are_set_aside(caplog):
    table = ",Values\ndate,x\n,m/s\n2024-01-01,1\n2024-01-02,#DIV/0!\n2024-01-03,３\nTotal,4\n"
    assert column(read(write("data.csv", table))) == [1, 1, 3]
    assert all(f"skipped line {line}," in caplog.text for line in (1, 3, 7))


def test_words_and_row_numbers_are_not_forecast():
    recording = read(write("data.csv", ",site,x,y\n0,a,1,5\n1,a,2,n/a\n2,a,3,7\n"))
    assert recording.columns.values == ["x", "y"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("t,x\n1,1\n2,oops\n3,3\n", "column 'x', line 3: 'oops'"),
        ("t,x\n1,1\n2,inf\n3,3\n", "line 3"),
        ("t,x\n1,1\n2,2\n3,3\n999999,4\n", "mistyped time"),
        ("date,x\n2024-01-01,1\nsoon,2\n2024-01-03,3\n", "line 3: 'soon' is not a time"),
        ("date,x\n13/01/2024,1\n01/14/2024,2\n", "line 3"),
    ],
)
def test_a_bad_cell_is_named(content, message):
    with pytest.raises(SeqkitError, match=message):
        read(write("data.csv", content))


def test_a_time_in_parts_may_have_decimal_commas_and_a_total_below():
    content = "year;quarter;x\n2023,0;3,0;1,5\n2023,0;4,0;2\n2024,0;1,0;3\nTotal;8;6,5\n"
    recording = read(write("data.csv", content))
    assert recording.series[0].values[:, 0].tolist() == [1.5, 2, 3]
    assert str(recording.columns.calendar) == "3 months"


IN_PARTS = {
    ("Year", "Month"): [(2023, 11), (2023, 12), (2024, 1)],
    ("month", "year"): [("Nov", 2023), ("Dec", 2023), ("Jan", 2024)],
    ("year", "quarter"): [(2023.0, 3.0), (2023.0, 4.0), (2024.0, 1.0)],
    ("year", "month", "day", "hour"): [(2023, 12, 31, 22), (2023, 12, 31, 23), (2024, 1, 1, 0)],
    ("Date", "Time"): [("31/12/2023", "23:00"), ("31/12/2023", "23:30"), ("1/1/2024", "0:00")],
    ("year",): [(2022,), (2023,), (2024,)],
}


@pytest.mark.parametrize("names", IN_PARTS)
def test_a_time_in_several_columns(names):
    rows = [(x, *parts) for x, parts in zip(VALUES, IN_PARTS[names], strict=False)]
    path = write_table("data.csv", [("x", *names), *rows])
    first = read(path)
    again = read_recording(path, ForecastData(), first.columns)
    for recording in (first, again):
        assert (recording.columns.values, column(recording)) == (["x"], VALUES[:3])
        assert shown(recording)[-1] in (2024, "2024-01-01", "2024-01-01T00:00:00")


def test_the_column_that_tells_series_apart_is_suggested():
    rows = [(year - 2000, firm, year) for firm in "AB" for year in range(2001, 2009)]
    with pytest.raises(SeqkitError, match=r"starts again.*perhaps firm"):
        read(write_table("data.csv", [("sales", "firm", "year"), *rows]))


def test_a_series_as_pandas_saves_it_keeps_its_name():
    recording = read(write_table("data.csv", [("", "co2"), *zip(DAYS, VALUES, strict=True)]))
    assert (recording.columns.values, column(recording)) == (["co2"], VALUES)


def following(recording, count=3, series=0):
    each = recording.series[series]
    return each.clock.show(each.calendar.after(each.times[-1], count))


def dated(times, name="date"):
    return write_table("data.csv", [(name, "x"), *((time, i) for i, time in enumerate(times))], ";")


@pytest.mark.parametrize(
    "frequency",
    [
        "B",
        "W-WED",
        "2W",
        "28D",
        "MS",
        "ME",
        "BME",
        "BMS",
        "SMS",
        "SME",
        "WOM-2FRI",
        "QE",
        "YS",
        "bh",
    ],
)
def test_a_history_goes_on_as_pandas_continues_it(frequency):
    times = pd.date_range("2015-01-01", periods=140, freq=frequency)
    recording = read(dated(times[:130]))
    assert [pd.Timestamp(each) for each in following(recording, 10)] == list(times[130:])
    assert recording.repairs == {}


@pytest.mark.parametrize(
    "weekmask", ["Sun Mon Tue Wed Thu", "Mon Wed Fri", "Tue Wed Thu Fri Sat Sun"]
)
def test_any_working_week_has_gaps_only_on_its_holidays(weekmask):
    times = pd.bdate_range("2024-01-01", periods=70, freq="C", weekmask=weekmask)
    recording = read(dated(times[:60].delete(20)))
    assert following(recording, 10) == [each.date().isoformat() for each in times[60:]]
    assert recording.repairs == {"missing values filled from the past": 1}


def test_the_30th_of_each_month():
    times = [f"{y}-{m:02}-{min(30, 28 + 2 * (m != 2))}" for y in (2021, 2022) for m in range(1, 13)]
    assert following(read(dated(times)), 4) == [
        "2023-01-30",
        "2023-02-28",
        "2023-03-30",
        "2023-04-30",
    ]


def test_each_series_keeps_its_own_week():
    every, working = (pd.date_range(end="2024-03-01", periods=40, freq=each) for each in "DB")
    data = {"shop": ["a"] * 40 + ["b"] * 40, "date": [*every, *working], "x": range(80)}
    recording = read(data, id="shop")
    assert [following(recording, 1, i) for i in (0, 1)] == [["2024-03-02"], ["2024-03-04"]]


def test_daily_rows_with_offsets_stay_on_their_day_and_go_on_in_their_zone():
    times = pd.date_range("2023-01-01", "2023-11-07", tz="America/New_York")
    recording = read(dated(times[:-3]))
    assert column(recording) == list(range(len(times) - 3))
    assert following(recording) == [each.isoformat() for each in times[-3:]]


@pytest.mark.parametrize("zone", ["Europe/London", "Europe/Berlin", "America/Chicago"])
@pytest.mark.parametrize("start", ["2023-03-08", "2023-10-20"])
def test_local_times_across_a_clock_change(zone, start):
    recording = read(
        dated(pd.date_range(start, periods=2400, freq="15min", tz=zone).tz_localize(None))
    )
    assert (column(recording), recording.repairs) == (list(range(2400)), {})


@pytest.mark.parametrize(
    ("name", "times", "wanted"),
    [
        ("month", [202310, 202311, 202312], 202401),
        ("yearweek", [202051, 202052, 202053], 202101),
        ("when", ["Oct-23", "Nov-23", "Dec-23"], "2024-01-01"),
        ("when", ["10/2023", "11/2023", "12/2023"], "2024-01-01"),
        ("when", ["2023Q2", "2023Q3", "2023Q4"], "2024Q1"),
        ("when", ["Q2 2023", "Q3 2023", "Q4 2023"], "Q1 2024"),
        ("when", ["2023-W50", "2023-W51", "2023-W52"], "2024-W01"),
        ("week", ["W8", "W9", "W10"], "W11"),
        ("when", [1700000000000 + 60000 * i for i in range(3)], 1700000180000),
        ("date", [45292, 45323, 45352], 45383),
        (
            "when",
            [f"Mon Jan 01 2024 0{i}:00:00 GMT+0100" for i in range(3)],
            "2024-01-01T03:00:00+01:00",
        ),
        ("when", ["1/13/2024 23:00", "1/14/2024", "1/14/2024 1:00"], "2024-01-14T02:00:00"),
        ("when", ["1st March 2024", "2nd March 2024", "3rd March 2024"], "2024-03-04"),
    ],
)
def test_periods_are_continued_as_such(name, times, wanted):
    recording = read(dated(times, name))
    assert (recording.columns.values, following(recording, 1)) == (["x"], [wanted])


def test_a_year_and_a_week():
    data = {"year": [2023, 2023, 2023], "week": [50, 51, 52], "x": [1, 2, 3]}
    assert following(read(data), 1) == ["2024-W01"]


def test_two_digit_years_and_first_days_are_read_so_that_the_rows_stay_in_order():
    months = pd.date_range("1965-01-01", "2004-12-01", freq="MS")
    recording = read(dated(months.strftime("%d/%m/%y")))
    assert (column(recording), following(recording, 1)) == (list(range(480)), ["2005-01-01"])


def test_ids_that_begin_like_months_are_ids():
    assert read(dated([f"Market {i:02}" for i in range(1, 13)], "place")).columns.time is None


def test_a_pandas_series_keeps_its_times_and_name():
    for index in (
        pd.date_range("2024-01-01", periods=5, freq="MS"),
        pd.period_range("2024-01", periods=5, freq="M"),
    ):
        recording = read(pd.Series(range(5), index, name="co2"))
        assert (recording.columns.values, following(recording, 1)) == (["co2"], ["2024-06-01"])


def test_a_workbook_keeps_tiny_numbers_and_joins_date_and_time(caplog):
    with xlsxwriter.Workbook("data.xlsx") as book:
        sheet, day, hour = (
            book.add_worksheet(),
            *(book.add_format({"num_format": f}) for f in ("d/m/yy", "h:mm")),
        )
        sheet.write_row(0, 0, ["date", "time", "amps"])
        for i in range(1, 6):
            sheet.write_datetime(i, 0, DAYS[0], day)
            sheet.write_datetime(i, 1, datetime(2000, 1, 1, i).time(), hour)
            sheet.write(i, 2, i * 2e-10)
        sheet.write(7, 0, "Source: export of 19 July 2024")
    recording = read(Path("data.xlsx"))
    assert column(recording) == pytest.approx(np.arange(1, 6) * 2e-10, rel=1e-9, abs=0)
    assert following(recording, 1) == ["2024-01-10T06:00:00"]
    assert "skipped line 8, below the table" in caplog.text


def test_the_mark_in_1_254_is_settled_by_its_neighbours_or_refused():
    def numbers(*cells):
        return column(read(write_table("data.csv", [("t", "x"), *enumerate(cells)], ";")))

    assert numbers("1.254", "882", "1.393") == [1254, 882, 1393]
    assert numbers("1.254", "2", "1.393") == [1.254, 2, 1.393]
    assert numbers("1.254", "0.882", "1.393") == [1.254, 0.882, 1.393]
    with pytest.raises(SeqkitError, match=r"data\.decimal"):
        numbers("1.254", "1.882", "1.393")


def test_a_mistyped_last_year_is_refused():
    months = [*pd.date_range("2008-01-01", "2014-05-01", freq="MS").date, "2041-06-01"]
    with pytest.raises(SeqkitError, match=r"line 79: .*mistyped"):
        read(dated(months))


def test_a_log_of_orders_is_refused_until_told_and_then_summed():
    rng = np.random.default_rng(0)
    moments = pd.Timestamp("2024-01-01") + pd.to_timedelta(
        np.sort(rng.integers(0, 60 * 86400, 120)), "s"
    )
    amounts = pd.Series(rng.integers(1, 50, 120), moments, name="amount")
    wanted = amounts.resample("D").sum()
    for log in (amounts, amounts.set_axis(moments.normalize())):
        with pytest.raises(SeqkitError, match=r"data\.repeats"):
            read(log)
        assert column(read(log, repeats="sum")) == wanted.tolist()
    assert column(read(amounts, repeats="sum", step="1mo")) == amounts.resample("MS").sum().tolist()
    assert following(read(amounts, repeats="sum", step="1w"), 1) == ["2024-03-04"]

    with pytest.raises(SeqkitError, match=r"data\.missing"):
        read(wanted[wanted > 0])
    assert column(read(wanted[wanted > 0], missing="zero")) == wanted.tolist()


def test_empty_cells_are_named_and_rows_without_targets_at_the_end_are_the_future(caplog):
    recording = read(
        write("data.csv", "t,x,price\n1,1,5\n2,,5\n3,3,6\n4,,7\n5,,8\n"), known="price"
    )
    assert (column(recording), recording.series[0].future.tolist()) == ([1, 1, 3], [[7], [8]])
    assert "empty cells on line 3 of 'x'" in caplog.text


def test_ids_that_differ_only_in_case_are_asked_about_as_ids():
    shops = "north", "North", "south", "west"
    rows = [(shop, day, x) for shop in shops for day, x in zip(DAYS, VALUES, strict=True)]
    table = write_table("data.csv", [("shop", "day", "x"), *rows])
    with pytest.raises(SeqkitError, match=r"the series ids .*'North'.* Set data\.label_case"):
        read(table, id="shop")
    assert len(read(table, id="shop", label_case="keep").series) == 4
