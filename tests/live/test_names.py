"""A thread's name is any 15 bytes, and stays text on its way to every output."""
import contextlib
import csv
import io
import re

import pytest

from harness import Program
from harness.checks import only

NAMES = [b"cut \xe2\x82", b"\xff\xfe", "café €".encode(), b"a\"b'c\\d,e", b"two\nlines\r", b"\x1b[2J\x07",
         "\u009b2J".encode(), b"=1+1", b"'); DROP t;--", b"<b>%s{}</b>"]


@pytest.fixture(scope="module")
def pids(daemon):
    with contextlib.ExitStack() as stack:
        running = {name: stack.enter_context(Program("steps", b"name=" + name, "pause")) for name in NAMES}
        found = {name: steps.read()["pid"] for name, steps in running.items()}
        daemon.wait_for_rollup()
        yield found


def name_bytes(row):
    return bytes.fromhex(row["name_hex"]) if row.get("name_hex") else row["name"].encode()


def printed(daemon, pid, format):
    done = daemon.run_cpc("threads", "--pid", pid, format=format, text=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


@pytest.mark.parametrize("name", NAMES)
def test_json_and_the_store_keep_the_bytes(daemon, pids, name):
    for query in (["threads"], ["processes"], ["history", "--by", "thread"]):
        assert name_bytes(only(daemon.rows(*query, "--name", name), pid=pids[name])) == name


@pytest.mark.parametrize("name", NAMES)
def test_a_table_has_no_control_character(daemon, pids, name):
    table = printed(daemon, pids[name], "table")
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", table)
    (line,) = [line for line in table.split("\n") if str(pids[name]) in line.split()]
    assert all(word.decode() in line for word in re.findall(rb"[\w=+]+", name))


@pytest.mark.parametrize("name", NAMES)
def test_csv_has_one_record_and_no_formula(daemon, pids, name):
    (record,) = csv.DictReader(io.StringIO(printed(daemon, pids[name], "csv"), newline=""))
    assert None not in record and None not in record.values()
    assert record["pid"] == str(pids[name])
    assert not record["name"].startswith("=")
    assert all(word.decode() in record["name"] for word in re.findall(rb"[\w=+,\"]+", name))
