"""A known list of slices, and what any keys, depth and filters must make of it."""
import collections
import itertools
import pwd
import re

CGROUPS = [b"/", b"/system.slice/web.service", b"/system.slice/web.service/worker",
           b"/system.slice/db.service",
           b"/caf\xc3\xa9/a\\x2db", b"/odd/\xff'%_"]
UIDS = [0, 4201, 4202]
COMMANDS = [b"make", b"cc1", b"cc1plus"]

# Each is the flags of a command, and the same as a test of a slice's keys.
FILTERS = [
    ([], lambda keys: True),
    (["--where", "cgroup=/system.slice/*"], lambda keys: keys["cgroup"].startswith(b"/system.slice/")),
    (["--where", "cgroup = system.slice/web.service/"], lambda keys: keys["cgroup"] == CGROUPS[1]),
    (["--where", "cgroup=/caf?/a\\x2d?"], lambda keys: keys["cgroup"] == CGROUPS[4]),
    (["--where", b"cgroup=*\xff'%_"], lambda keys: keys["cgroup"] == CGROUPS[5]),
    (["--where", "command=cc*", "--where", "user=420?"],
     lambda keys: keys["command"] != b"make" and keys["user"] != b"0"),
    (["--where", "user=ro*", "--cgroup", "/system.slice/web.service"],
     lambda keys: keys["user"] == b"0" and keys["cgroup"] in CGROUPS[1:3]),
    (["--where", "command=cc?", "--uid", "root"],
     lambda keys: keys["command"] == b"cc1" and keys["user"] == b"0"),
    (["--where", "command=c."], lambda keys: False),
]
GROUPINGS = [("user", None), ("user,cgroup", None), ("cgroup", 1), ("command,cgroup,user", 2), ("cgroup", 0)]


def play(machine, scale=1):
    """Runs every combination for two minutes. Returns the keys and cycles of each; no two sums are equal."""
    slices = []
    for place, (cgroup, uid, command) in enumerate(itertools.product(CGROUPS, UIDS, COMMANDS)):
        thread = machine.spawn(100 + place, command, uid=uid, cgroup=cgroup)
        slices.append((thread, {"user": b"%d" % uid, "cgroup": cgroup, "command": command}, scale << place))
    for _ in range(2):
        for thread, _, cycles in slices:
            machine.run(thread, cpu_time=cycles, cycles=cycles)
        machine.cut(60)
    return [(keys, 2 * cycles) for _, keys, cycles in slices]


def expected(slices, by, depth, passes):
    """Pairs of keys and cycles, the largest first."""
    sums = collections.Counter()
    for keys, cycles in slices:
        cut = re.match(rb"(/[^/]+){0,%d}" % (99 if depth is None else depth), keys["cgroup"])[0] or b"/"
        if passes(keys):
            sums[tuple({**keys, "cgroup": cut}[key] for key in by.split(","))] += cycles
    return sums.most_common()


def keys_of(row, by):
    def value(key):
        if key == "user":
            return b"%d" % (int(row[key]) if row[key].isdigit() else pwd.getpwnam(row[key]).pw_uid)
        return bytes.fromhex(row[key + "_hex"]) if row.get(key + "_hex") else row[key].encode()

    return tuple(map(value, by.split(",")))


def check_every_query(ask, slices):
    """`ask` runs a cpc command and returns its JSON."""
    for (by, depth), (flags, passes) in itertools.product(GROUPINGS, FILTERS):
        words = ["--by", by, *flags, *([] if depth is None else ["--depth", depth])]
        want = expected(slices, by, depth, passes)
        rest = sum(cycles for _, cycles in want[2:])

        history = ask("history", *words)
        assert [(keys_of(row, by), row["counts"]["cycles"]) for row in history["rows"]] == want, words
        history = ask("history", *words, "--limit", 2)
        assert [(keys_of(row, by), row["counts"]["cycles"]) for row in history["rows"]] == want[:2], words
        assert sum(row["counts"]["cycles"] for row in history.get("rest", [])) == rest, words
        assert history["total_rows"] == len(want), words

        report = ask("report", *words, "--limit", 2)
        assert [(keys_of(row, by), row["raw"]) for row in report["rows"]
                if row["kind"] == by] == want[:2], words
        assert sum(row["raw"] for row in report["rows"] if row["kind"] == "other") == rest, words
        assert report["total"]["raw"] == sum(cycles for _, cycles in want), words
