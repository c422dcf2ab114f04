"""A made-up machine whose snapshots drive the real ledger, store, socket and CLI."""
import collections
import contextlib
import dataclasses
import itertools
import json
import os
import sqlite3
import subprocess
from fractions import Fraction

from harness import BUILD, Daemon, wait_until

SECOND = 10**9
DAY = 86400
NOON = 1_796_126_400 * SECOND  # 2026-12-01 12:00 UTC
SIDE_TIMES = ["wait-time", "interrupt-time", "steal-time", "system-time"]
BUILTIN = ["cpu-time", "context-switches", "migrations", *SIDE_TIMES]


@dataclasses.dataclass(eq=False)
class Thread:
    key: int
    process: int
    tid: int
    pid: int
    name: bytes
    uid: int
    cgroup: bytes
    restricted: bool
    started_ns: int
    counts: list
    slot: int = 0
    sequence: int = 0
    cpu: int = 0
    ended_ns: int = None
    final: bool = False
    cgroup_id: int = 0
    threaded: bool = False
    partial: int = 0
    parent: int = 0
    waits: tuple = ()

    def reading(self):
        fields = dict(vars(self), counts=[count % 2**64 for count in self.counts])
        return {**fields, "name": None, "cgroup": None,
                "name_hex": self.name.hex(), "cgroup_hex": self.cgroup.hex()}


def cycles_by(key, rows):
    """Work that has lost the key is under "other"."""
    sums = collections.Counter()
    for row in rows:
        name = "other" if row["other"] else row[key]
        assert name == "other" or name not in sums, rows
        sums[name] += row["counts"]["cycles"]
    return dict(sums)


class Machine(Daemon):
    """Plays the kernel. Nothing reaches the daemon until `cut`, and each cut makes one rollup."""

    def __init__(self, *flags, events=("cycles",), cpus=2, sysfs=None, switch_ns=300, timed_switches=64,
                 charged=(), **options):
        self.env = dict(os.environ)
        super().__init__(*flags, binary=BUILD / "tests/scenario/scripted-cpcd", stdin=subprocess.PIPE,
                         interval="20ms", env=self.env, **options)
        files = {"devices/system/cpu/possible": f"0-{cpus - 1}", "devices/system/cpu/online": f"0-{cpus - 1}"}
        for name, text in {**files, **(sysfs or {})}.items():
            path = self.directory / "sys" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text + "\n")
        self.env.update(SCRIPT_SYSFS=str(self.directory / "sys"), SCRIPT_SWITCH_NS=str(switch_ns),
                        SCRIPT_TIMED_SWITCHES=str(timed_switches))
        self.events = list(events)
        self.charged = list(charged)
        self.cpus = cpus
        self.boot = "first-boot"
        self.time_ns = NOON
        self._own_flags = self.flags
        self._keys = itertools.count(1)
        self._cgroup_ids = collections.defaultdict(itertools.count(1).__next__)
        self._removed = []

    def start(self, wait=True):
        """As with a real daemon, counting begins anew. Set `events`, `charged` or `boot` first."""
        self.columns = BUILTIN + self.events + [f"charged:{event}" for event in self.charged]
        self.flags = [*self._own_flags, "--events", ",".join(self.events)]
        self.env.update(SCRIPT_BOOT=self.boot, SCRIPT_TIME_NS=str(self.time_ns),
                        SCRIPT_CHARGED=",".join(self.charged))
        self.uptime_ns = 0
        self._changed = {}
        self._slots = itertools.count()
        sums = ["total", "idle", "unattributed", "estimated_ns", "missed_ns", "guest_ns"]
        self.cores = [{name: self._zeros() for name in sums} for _ in range(self.cpus)]
        self._reasons = [[""] * len(self.columns) for _ in range(self.cpus)]
        super().start(wait)

    def _zeros(self):
        return [0] * len(self.columns)

    def spawn(self, tid, name=b"work", *, within=None, uid=1000, cgroup=b"/", restricted=False, parent=None):
        """A new process, or with `within` a new thread beside that one."""
        key = next(self._keys)
        thread = Thread(key, within.process if within else key, tid, within.pid if within else tid, name, uid,
                        cgroup, restricted, self.time_ns, self._zeros(), next(self._slots),
                        cgroup_id=self._cgroup_ids[cgroup], parent=parent.process if parent else 0)
        self._changed[thread.slot] = thread
        return thread

    def run(self, who, cpu=0, share=1, **counts):
        """Charges a slice to a thread, or to "idle" or "unattributed". cpu_time stands for cpu-time.

        `share` is the part that is charged of the events in `charged`, after interrupts and stolen time.
        """
        counts = {event.replace("_", "-"): count for event, count in counts.items()}
        for event in self.charged if who != "idle" else []:
            time, stolen = counts.get("cpu-time", 0), counts.get("steal-time", 0)
            whole = time - stolen if event == "cycles" else time
            received = Fraction(time - stolen - counts.get("interrupt-time", 0), whole) if whole else 1
            counts[f"charged:{event}"] = int(counts.get(event, 0) * received * Fraction(share))
        if isinstance(who, Thread):
            who.cpu = cpu
            self._changed[who.slot] = who
        for event, count in counts.items():
            column = self.columns.index(event)
            self.cores[cpu]["total"][column] += count
            (who.counts if isinstance(who, Thread) else self.cores[cpu][who])[column] += count

    def wait(self, thread, ns, cause=None):
        """One wait before a slice: behind a Thread, "own", "throttled", or else of unknown cause."""
        self.run(thread, thread.cpu, wait_time=ns, context_switches=1)
        holder = dataclasses.replace(cause, waits=()).reading() if isinstance(cause, Thread) else None
        thread.waits += ({"ns": ns, "cause": holder or cause},)

    def hinder(self, event, cpu, reason, *, missed_ns=0, estimated_ns=0):
        """Keeps an event off its counter. The reason "paused" is a pause."""
        for name in [event, f"charged:{event}"] if event in self.charged else [event]:
            column = self.columns.index(name)
            self._reasons[cpu][column] = reason
            self.cores[cpu]["missed_ns"][column] += missed_ns
            self.cores[cpu]["estimated_ns"][column] += estimated_ns

    def run_guest(self, thread, event, time_ns):
        """Says that the thread has spent so long inside a virtual machine, where the event stands still."""
        thread.partial = 1 << self.columns.index(event)
        self.cores[thread.cpu]["guest_ns"][self.columns.index(event)] += time_ns

    def update(self, thread, **fields):
        """Changes a thread. As in the kernel, a new owner or cgroup starts a new reading."""
        if fields.keys() & {"uid", "restricted", "cgroup"}:
            self._changed[thread.slot] = dataclasses.replace(thread, final=True)
            fields.update(slot=next(self._slots), sequence=thread.sequence + 1, counts=self._zeros(),
                          waits=())
        if "cgroup" in fields:
            fields.update(cgroup_id=self._cgroup_ids[fields["cgroup"]])
        vars(thread).update(fields)
        self._changed[thread.slot] = thread

    def exit(self, thread):
        self.update(thread, final=True, ended_ns=self.time_ns)

    def remove_cgroup(self, path):
        self._removed.append({"id": self._cgroup_ids[path], "cgroup_hex": path.hex()})
        del self._cgroup_ids[path]

    def job(self, cgroup, cycles, cpu_time=1000, remove=True, **who):
        """A process that runs and exits, and takes its cgroup with it."""
        cgroup = os.fsencode(cgroup)
        thread = self.spawn(100, cgroup=cgroup, **{"uid": 0, **who})
        self.run(thread, cpu_time=cpu_time, cycles=cycles)
        self.exit(thread)
        if remove:
            self.remove_cgroup(cgroup)

    def age(self, seconds):
        """Lets that much idle time pass, and waits until the work before it is in a rollup of a day."""
        last = self.stored("SELECT max(rollup) FROM rollups")
        for _ in range(3):
            self.cut(seconds // 3)
        wait_until(lambda: self.stored(f"SELECT min(tier) FROM rollups WHERE first_rollup <= {last}") == 3,
                   "the rollups to become days")

    def stored(self, query):
        with contextlib.closing(sqlite3.connect(f"file:{self.database}?mode=ro", uri=True)) as database:
            return database.execute(query).fetchone()[0]

    def label(self, cgroup, *labels):
        done = self.run_cpc("label", cgroup, *labels, errors="replace")
        assert done.returncode == 0, done.stderr

    def bill(self, key, *flags, **options):
        """Stored cycles by one key."""
        return cycles_by(key, self.rows("history", "--by", key, *flags, **options))

    def live_bill(self, key, uid=None):
        """The same of the live totals."""
        with self.connect(uid) as connection:
            answer = connection.call("GetTotals", by=key)["answer"]
        column = [event["name"] for event in answer["events"]].index("cycles")
        return {"other" if row.get("other") else row.get(key): row["counts"][column]
                for row in answer["rows"]}

    def lose(self, thread):
        """Leaves the thread's reading out of the next snapshot, as a faulty collector would."""
        del self._changed[thread.slot]

    def cut(self, seconds=10, wait=True):
        self.time_ns += seconds * SECOND
        self.uptime_ns += seconds * SECOND
        cores = [{"cpu": cpu, "reasons": self._reasons[cpu],
                  **{name: [count % 2**64 for count in counts] for name, counts in core.items()}}
                 for cpu, core in enumerate(self.cores)]
        snapshot = {"time_ns": self.time_ns, "uptime_ns": self.uptime_ns, "cores": cores,
                    "threads": [thread.reading() for thread in self._changed.values()],
                    "removed_cgroups": self._removed}
        for thread in self._changed.values():
            thread.waits = ()
        self._changed, self._removed = {}, []
        before = self.rollups()
        self.process.stdin.write(json.dumps(snapshot).encode() + b"\n")
        self.process.stdin.flush()
        # Asking makes a cut, which takes the line.
        if self.rollups() == before and wait:
            self.wait_for_rollup(before + 1)

    def totals(self, key, *args, event="cycles", **options):
        """One event of a command's rows, by one of their fields."""
        rows = self.rows(*args, **options)
        assert len({row[key] for row in rows}) == len(rows), rows
        return {row[key]: row["counts"][event] for row in rows}
