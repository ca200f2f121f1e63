import csv
import io
import sys
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flygate.errors import FlygateError, InputError
from flygate.logs.lines import LineReader
from flygate.logs.read import read_logs
from flygate.logs.row import Row

WHEN = datetime(2026, 3, 14, 15, 9, 26, tzinfo=UTC)
AGENT = 'Owl/1.0 (a; b, "c")'
HEADER = ["time", "path", "user_agent", "status"]
CELLS = ["2026-03-14T15:09:26Z", "/café", AGENT, "200"]
EXPECTED = Row(WHEN.timestamp(), "GET", "/café", 200, user_agent=AGENT)


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "\t".join(HEADER) + "\n" + "\t".join(CELLS),
        saved([HEADER, CELLS]),
        saved([HEADER, CELLS], delimiter="\t", quoting=csv.QUOTE_ALL),
        saved([HEADER, CELLS], lineterminator="\r"),
        "\ufeff" + saved([HEADER, CELLS], delimiter=";"),
        "sep=;\r\n" + saved([HEADER, CELLS], delimiter=";"),
        saved([["Requests by path", "", "", ""], [], HEADER, CELLS, ["", "", "", ""]]),
        saved([[" Time", "PATH ", "User-Agent", "Status Code"], CELLS]),
        saved([["", *reversed(HEADER)], ["", *reversed(CELLS)], ["", *reversed(HEADER)]]),
        saved([["notes", *HEADER], ["two\nlines", *CELLS]]),
        saved([["notes", *HEADER], ["a\ttab", *CELLS]], delimiter="\t"),
        *(saved([HEADER, [*CELLS[:3], status]]) for status in ("200.0", "200,00", "200.000", "2.00E+02", "200 OK")),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    rows, account = read(text)
    assert (rows, account.malformed) == ([EXPECTED], 0)


@pytest.mark.parametrize(
    "time",
    [
        "2026-03-14 15:09:26",
        "2026-03-14T16:09:26+01:00",
        "2026-03-14 15:09:26 UTC",
        "2026/03/14 15:09:26",
        "14.03.2026 15:09:26",
        "14/03/2026 15:09:26",
        "3/14/2026 3:09:26 PM",
        "3/14/26 15:09:26",
        "14-Mar-2026 15:09:26",
        "March 14, 2026 3:09:26 p.m.",
        "Mar 14, 2026 @ 15:09:26.000",
        "Sat, 14 Mar 2026 17:09:26 GMT+2",
        "14/Mar/2026:15:09:26 +0000",
        "1773500966",
        "1773500966000",
        "46095,6315509259",
    ],
)
def test_dates_in_other_spellings(read, time):
    assert read(saved([HEADER, [time, *CELLS[1:]]]))[0] == [EXPECTED]


def test_date_and_time_in_separate_columns(read):
    assert read("Date;Time;Path\n14.03.2026;15:09:26;/")[0][0].time == WHEN.timestamp()


@pytest.mark.parametrize(
    "dates", [["01/03/2026", "25/03/2026"], ["03/01/2026", "03/25/2026"], ["01/03/2026", "02/03/2026"]]
)
def test_later_rows_settle_the_order_of_day_and_month(read, dates):
    rows, _ = read(saved([["time", "path"], *([f"{date} 00:00", "/"] for date in dates)]))
    assert rows[0].time == datetime(2026, 3, 1, tzinfo=UTC).timestamp()


def test_an_ambiguous_date_is_never_guessed_silently(read):
    text = "time,path\n01/03/2026 00:00,/\n"
    with pytest.raises(FlygateError, match=r"01/03/2026 .* --date-order"):
        read(text)
    assert read(text, date_order="dmy")[0][0].time == datetime(2026, 3, 1, tzinfo=UTC).timestamp()
    assert "month first" in read(text, date_order="either")[1].remarks[0]


def test_only_the_path_is_required(read):
    assert [row.path for row in read("path\n/a,b\n/c\nTotal\n")[0]] == ["/a,b", "/c"]


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_stray_quotation_mark_swallows_no_other_row(read, delimiter):
    rows, account = read('path,ua,status\n/a,"open,200\n/b,x,200\n/c,y,200\n'.replace(",", delimiter))
    assert [row.path for row in rows][-2:] == ["/b", "/c"]
    assert len(rows) + account.malformed == 3


def test_rows_that_are_cut_off_or_undated_are_counted(read):
    rows, account = read("time\tpath\tstatus\n2026-03-01\t/\t200\nsoon\t/\t200\n2026-03-01\t/cut")
    assert (len(rows), [example["line"] for example in account.malformed_examples]) == (1, [3, 4])


def test_parquet_with_typed_columns_and_nulls(tmp_path):
    times = pa.array([WHEN, WHEN], pa.timestamp("ns", "Europe/Warsaw"))
    columns = {
        "Status": [200, None],
        "time": times,
        "path": ["/café", None],
        "user_agent": [AGENT, None],
        "x": [[1], []],
    }
    pq.write_table(pa.table(columns), "log.parquet")
    logs = read_logs(["log.parquet"])
    assert (list(logs), logs.account().malformed) == ([EXPECTED], 1)


def test_parquet_without_a_path_names_its_columns():
    pq.write_table(pa.table({"page": ["/"]}), "log.parquet")
    with pytest.raises(InputError, match="only: page"):
        list(read_logs(["log.parquet"]))


@settings(derandomize=True, database=None)
@given(st.lists(st.text('ab",;|é /', min_size=1).map("x{}x".format), min_size=1), st.sampled_from(",;\t|"))
def test_whatever_the_csv_module_writes_is_read_back(agents, delimiter):
    text = saved([["path", "user_agent"], *(["/", agent] for agent in agents)], delimiter=delimiter)
    assert [row.user_agent for row in LineReader("table", bool).read(text.splitlines())] == agents


CELL = st.sampled_from(
    ["", "-", " 200 ", "404", "7.0", "/a", " /b", "x", "1.2.3.4:5", "2026-03-14T15:09:26Z", "2026-03-14"]
)


@settings(derandomize=True, database=None, max_examples=300)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["2026-03-14T15:09:26Z", "1773500966", ""]),
            st.sampled_from(["/a", " /b ", "-"]),
            *[CELL] * 6,
        ),
        min_size=1,
        max_size=3,
    )
)
def test_a_block_of_rows_reads_as_its_rows_do_one_by_one(rows):
    lines = ["\t".join(row) for row in rows]
    together, apart = LineReader("table", bool), LineReader("table", bool)
    for reader in together, apart:
        reader.read(["time\tpath\tmethod\tstatus\tclient\tua\tsize\thost"])
    assert together.read(lines) == apart.accept(apart._read_each(lines))


def test_only_parquet_needs_pyarrow(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert read(saved([HEADER, CELLS]))[0] == [EXPECTED]
    with pytest.raises(FlygateError, match=r"flygate\[arrow\]"):
        read(b"PAR1")
