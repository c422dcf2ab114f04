"""The kernel counts on through an upgrade that migrates the database."""
import contextlib
import sqlite3

from harness import SOURCE, Daemon, as_user, run_program

USER = 4311


def rewrite_as_version_1(path):
    newer = path.rename(path.with_name("newer.db"))
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript((SOURCE / "schema/sql/0001_rollups.sql").read_text())
        database.execute("ATTACH ? AS newer", [str(newer)])
        tables = "SELECT name FROM main.sqlite_schema WHERE type = 'table' AND name != 'sqlite_sequence'"
        for (table,) in database.execute(tables).fetchall():
            names = ", ".join(row[1] for row in database.execute(f"PRAGMA main.table_info({table})"))
            renamed = "string" if table == "label" else table
            database.execute(f"INSERT INTO main.{table} SELECT {names} FROM newer.{renamed}")
        database.executescript(f"PRAGMA application_id = {0x63706364}; PRAGMA user_version = 1")


def test_counts_that_the_kernel_kept_are_booked_once_after_the_migration(private_bpffs):
    folder, wrapper = private_bpffs
    with Daemon("--events=page-faults", "--pin-dir", folder, wrapper=wrapper) as daemon:
        run_program("churn", "threads", 100, wrapper=as_user(USER))
        daemon.stop()
        rewrite_as_version_1(daemon.database)
        run_program("churn", "threads", 200, wrapper=as_user(USER))
        daemon.start()
        daemon.wait_for_rollup()
        assert "afresh" not in daemon.log
        assert daemon.cpc("history")["gaps"] == []
        exited = daemon.rows("processes", "--exited", "--uid", USER)
        assert sorted(row["threads"] for row in exited) == [101, 201]
