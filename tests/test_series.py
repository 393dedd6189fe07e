"""Reading tables of measurements."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write, write_table

from seqkit import SeqkitError
from seqkit.data.series import SeriesOptions, read_recording

DAYS = [datetime(2024, 1, 10) + timedelta(days=i) for i in range(6)]
VALUES = [1234.5, 2.25, -3.0, 4.5, 5.75, 6.0]


def read(source, **options):
    return read_recording(source, SeriesOptions(**options), None)


def column(recording):
    return recording.series[0].values[:, 0].tolist()


def shown(recording):
    return [recording.clock.show(time) for time in recording.series[0].times]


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
            r"line 3: most times come again.*data\.id",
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
    assert recording.series[0].fresh[:, 0].tolist() == [True, True, False, True]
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
    assert (recording.columns.clock, recording.columns.step) == ("months", 3)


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
    again = read_recording(path, SeriesOptions(), first.columns)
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
