"""Logs of every format, damaged at random, through everything that the commands do with them."""

import io

import msgspec
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from flygate import Gate
from flygate.cli.logs import replay_logs
from flygate.logs import page
from flygate.logs.anonymize import anonymize
from flygate.logs.learn import Learner
from flygate.logs.next_steps import replay_steps
from flygate.logs.read import read_logs
from tests.logs.test_servers import LOGS

TABLES = [
    "time\tpath\tstatus\tclient\tsize\tbot\n2026-03-14T15:09:26Z\t/a.php\t404\tc1\t77\tOwl",
    'Date;Time;URL;Status;UA\n14.03.2026;15:09:26;/a.php;200,0;"Owl; 1"',
    'path,status,time\n/.env,200,"3/14/26 3:09 PM GMT+2"',
    "path,status,time\n/,200,1773500966.5",
    "path,status,time\n/,200,[14/Mar/2026:15:09:26 +0000]",
]
MARKS = [*'"\\ \t\r\n\0-+[]:/,;{}%²٣', "nan", "inf", "e999", "9" * 20, "9" * 400, "null", "\\ud800", "\\xff", "%ff"]
INSERTS = st.sampled_from(MARKS).map(str.encode) | st.binary(max_size=3) | st.integers(0, 9999).map(b"%d".__mod__)


@st.composite
def damaged_logs(draw):
    sound = draw(st.sampled_from([*LOGS.values(), *TABLES])).encode()
    line = sound.rpartition(b"\n")[2]
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.sampled_from(range(len(line) + 1)))
        line = line[:start] + draw(INSERTS) + line[start + draw(st.sampled_from([0, 0, 1, 2, 3, 9])) :]
    return sound + b"\n" + line


@pytest.fixture(scope="module")
def gate():
    return Gate(memory=":memory:", background=False, trusted_proxies="192.0.2.0/24")


@settings(derandomize=True, max_examples=120, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(content=damaged_logs())
@example(content=f"{LOGS['combined']}\n{LOGS['combined'].replace(':00 ', ':1e99 ')}".encode())
def test_a_damaged_line_stops_no_command(gate, tmp_path, content):
    (tmp_path / "log").write_bytes(content)
    logs, verdicts, sample = read_logs([tmp_path / "log"], "mdy"), io.StringIO(), io.StringIO()
    report = replay_logs(logs, None, {}, True, verdicts) | {"logs": ["log"]}
    report["next_steps"] = list(replay_steps(report))
    assert msgspec.json.decode(msgspec.json.encode(report))["requests"] == verdicts.getvalue().count("\n") - 1 >= 1
    assert page.render(report).encode()
    Learner(gate).learn(logs)
    anonymize(logs, sample)
    (tmp_path / "sample").write_text(sample.getvalue(), "utf-8")
    assert len(list(read_logs([tmp_path / "sample"]))) == report["requests"]
