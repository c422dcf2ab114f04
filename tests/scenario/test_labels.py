"""What labels cover, and for how long."""
import csv
import html.parser
import io
import os
import subprocess

import pytest

from harness import BUILD, SOURCE, VarlinkError, as_user, wait_until
from harness.checks import only
from harness.kubelet import Pod, labels_of, name_pods
from harness.metrics import page_of
from scenario.machine import DAY, NOON, SECOND, Machine
from scenario.reports import needs_root

pytestmark = needs_root

WEB = "/system.slice/web.service"
TEAM = "label:team"


def work(machine, cgroup, cycles, seconds=10, **who):
    machine.job(cgroup, cycles, remove=False, **who)
    machine.cut(seconds)


def test_a_first_value_covers_the_day_before_and_a_changed_one_holds_from_then_on(machine):
    work(machine, WEB, 1)
    machine.cut(2 * 3600)
    work(machine, WEB + "/workers", 2)
    machine.cut(23 * 3600)
    work(machine, WEB, 4)
    work(machine, WEB + "2", 64)
    machine.label(WEB, "team=red")
    assert machine.bill(TEAM) == {None: 65, "red": 6}
    work(machine, WEB, 8)
    machine.label(WEB, "team=blue")
    work(machine, WEB, 16)
    machine.label(WEB, "team=")
    work(machine, WEB, 32)
    machine.label(WEB, "team=green")
    expected = {None: 97, "red": 14, "blue": 16}
    assert machine.bill(TEAM) == expected
    assert machine.live_bill(TEAM) == {None: 96, "red": 15, "blue": 16}
    machine.kill()
    machine.start()
    work(machine, WEB, 128)
    machine.age(40 * DAY)
    assert machine.bill(TEAM) == expected | {"green": 128}
    assert machine.bill("unit", "--where", "Labels:team=r?d") == {"web.service": 14}


def test_the_nearest_label_holds_whichever_comes_first(machine):
    for cycles, path in enumerate(["/a", "/a/b/c", "/x", "/x/y/z"]):
        machine.job(path, 2**cycles)
    machine.cut()
    for path, team in [("/a", "outer"), ("/a/b", "inner"), ("/x/y", "deep"), ("/", "all")]:
        machine.label(path, f"team={team}")
    expected = {"outer": 1, "inner": 2, "all": 4, "deep": 8}
    assert machine.bill(TEAM) == machine.live_bill(TEAM) == expected
    wait_until(lambda: machine.stored("SELECT count(*) FROM late_label") == 0, "the relabelling")
    assert machine.bill(TEAM) == expected
    assert len(machine.rows("processes", "--exited", "--where", "label:team=inner")) == 1
    assert machine.stored("SELECT count FROM workload_counts WHERE (cgroup, event) = ('/x', 'cycles')") == 4


@pytest.mark.parametrize("folder, alphabet", [("/system.slice", "0123456789"), ("/jobs", "ghjkmnpqrs")])
def test_ten_times_the_labels_that_fit_cost_no_bill_and_no_service_its_own(folder, alphabet):
    def job(number):
        return f"{folder}/job-" + "".join(alphabet[int(digit)] for digit in str(number))

    services = ["/system.slice/nightly.service", *(f"/user.slice/user-{uid}.slice" for uid in range(20))]
    with Machine("--max-disk", "8M") as machine, machine.connect() as connection:
        connection.call("SetLabels", subjects=[{"cgroup": path, "labels": ["team=it"]} for path in services])
        machine.spawn(5, uid=0, cgroup=job(0).encode())
        machine.cut()
        room = (8 << 20) // 16 // 250
        for start in range(0, 10 * room, 200):
            jobs = [job(number) for number in range(start, start + 200)]
            machine.job(jobs[-1], 1)
            machine.cut()
            connection.call("SetLabels", subjects=[{"cgroup": path, "labels": ["team=ci"]} for path in jobs])
        assert room / 2 < machine.stored("SELECT count(*) FROM cgroup_label") < room * 1.1
        for path in [*services, job(0)]:
            machine.job(path, 1000)
        machine.cut()
        assert machine.bill(TEAM) == {"ci": 1000 + len(range(0, 10 * room, 200)), "it": 21_000}


def test_a_tenants_cgroups_do_not_make_new_pods_revise_old_rollups(machine):
    late, unborn = Pod("a", "late"), Pod("a", "unborn")
    work(machine, late.cgroup, 1)
    for number in range(5000):
        machine.job(f"/user.slice/user-1000.slice/user@1000.service/{number}" + "/x" * 28, 0, uid=1000)
    machine.cut()
    name_pods(machine, [unborn])
    assert machine.stored("SELECT count(*) FROM rollup WHERE revision > 0") == 0
    name_pods(machine, [late])
    assert machine.stored("SELECT count(*) FROM rollup WHERE revision > 0") == 1
    assert machine.bill("namespace")["a"] == 1


def test_a_flood_of_values_costs_neither_other_keys_nor_other_namespaces_anything(machine):
    pods = [Pod("noisy" if number % 30 else "quiet", f"run-{number}") for number in range(12_000)]
    with machine.connect() as connection:
        for start in range(0, len(pods), 100):
            connection.call("SetLabels", subjects=[
                {"pod": pod.uid,
                 "labels": [f"namespace={pod.namespace}", f"owner={pod.name}", f"team=t{index % 2}"]}
                for index, pod in enumerate(pods[start:start + 100])])
    for pod in pods:
        machine.job(pod.cgroup, 1)
        machine.remove_cgroup(pod.slice.encode())
    machine.cut()
    machine.age(40 * DAY)
    assert machine.bill(TEAM) == machine.live_bill(TEAM) == {"t0": 6000, "t1": 6000}
    assert machine.bill("namespace") == machine.live_bill("namespace") == {"noisy": 11_600, "quiet": 400}
    assert machine.bill("label:owner", "--where", "namespace=quiet") == {
        pod.name: 1 for pod in pods if pod.namespace == "quiet"}
    noisy = machine.bill("label:owner", "--where", "namespace=noisy")
    assert len(noisy) < 1200 and sum(noisy.values()) == 11_600
    assert len(machine.live_bill("label:owner")) < 600


def test_an_ordinary_user_sets_no_label_and_sees_only_those_of_their_own_work(machine):
    work(machine, "/a", 1, uid=1000)
    work(machine, "/b", 2, uid=1001)
    machine.label("/a", "team=mine")
    machine.label("/b", "team=secret")
    user = as_user(1000)
    assert machine.bill(TEAM, wrapper=user) == machine.live_bill(TEAM, 1000) == {"mine": 1}
    hidden, absent = (machine.cpc("history", "--where", f"{TEAM}={name}", wrapper=user)
                      for name in ["secret", "absent"])
    assert hidden == absent
    for words in ["/a", "team=secret"], []:
        done = machine.run_cpc("label", *words, wrapper=user)
        assert done.returncode == 1 and "cpc-label" in done.stderr and "secret" not in done.stdout
    assert labels_of(machine, "/a") == {"team": "mine"}


@pytest.mark.parametrize("words", [
    [WEB + "/", "team=web"], ["/sys/fs/cgroup" + WEB, " team = web "], ["0::" + WEB, "label:team=web"],
    ["/sys/fs/cgroup/unified" + WEB, "team=web", "team=web"]])
def test_a_label_as_people_type_it(machine, words):
    machine.label(*words)
    assert labels_of(machine, WEB) == {"team": "web"}


@pytest.mark.parametrize("words, cause", [
    (["web.service", "team=web"], "not a whole path"), (["team=web"], "not a whole path"),
    (["/system.slice/*", "team=web"], "not a whole path"), (["/a//b", "team=web"], "empty"),
    ([WEB, "team"], "not KEY=VALUE"), ([WEB, "=web"], "label key"), ([WEB, "my team=web"], "label key"),
    ([WEB, "a=1", "a=2"], "two values"), ([WEB, "a=" + "x" * 257], "256 bytes"),
    ([WEB, "a=(other)"], "folded"),
    (["/a" * 33, "a=1"], "32 levels"), ([WEB, *(f"k{number}=1" for number in range(33))], "32 labels")])
def test_a_wrong_label_is_refused_whole_with_its_cause(machine, words, cause):
    done = machine.run_cpc("label", *words)
    assert done.returncode != 0 and cause in done.stderr
    assert machine.rows("label") == []


@pytest.mark.parametrize("subject", [
    {"labels": ["a=1"]}, {"cgroup": "/a", "pod": "0" * 32}, {"pod": "x"}, {"container": "abc"}, {"cgroup": 1},
    {"cgroup": "/a", "labels": [":unit=x"]}, {"cgroup": "/a", "labels": ["a=\0"]},
    {"cgroup": "/a", "tags": []}])
def test_the_daemon_checks_what_other_clients_send(machine, subject):
    with machine.connect() as connection, pytest.raises(VarlinkError, match="Refused|InvalidParameter"):
        connection.call("SetLabels", subjects=[{"cgroup": "/b", "labels": ["a=1"]}, subject])
    assert machine.rows("label") == []


HOSTILE = [b"\x1b[2J\x07", b"<script>alert(1)<", b"=cmd|' C calc'!A0", b'a"} 1\ncpc_up 0', b"\xff\xfe",
           b"(total)", b"'); DROP TABLE usage; --", "\u202egpj.exe".encode()]


def test_hostile_names_and_labels_stay_text(machine):
    pods = [Pod("ns", os.fsdecode(name), os.fsdecode(name)) for name in HOSTILE if b"_" not in name]
    for pod in pods:
        machine.job(pod.cgroup, 1, remove=False)
    for number, value in enumerate(HOSTILE):
        machine.job(f"/{number}", 1, remove=False)
        machine.label(f"/{number}", b"team=" + value, b"namespace=" + value)
    machine.cut()
    name_pods(machine, pods)

    def bytes_in(row, key):
        return bytes.fromhex(row[key + "_hex"]) if row.get(key + "_hex") else (row[key] or "").encode()

    at = ["--at", f"@{NOON // SECOND}"]
    for key, names in (TEAM, HOSTILE), ("pod", [os.fsencode(pod.name) for pod in pods]):
        for command in ["history"], ["report"], ["top", *at]:
            words = [*command, "--by", key]
            assert {bytes_in(row, key) for row in machine.rows(*words)} == {b"", *names}
            text = machine.run_cpc(*words, format="csv", text=False).stdout.decode()
            rows = list(csv.DictReader(io.StringIO(text, newline="")))
            assert {bytes_in(row, key) for row in rows} == {b"", *names}
            assert not any(cell.startswith("=") for row in rows for cell in row.values())
        for name in names:
            # A sign at the start of a pattern would be read as a part of the comparison.
            (row,) = machine.rows("history", "--by", key, "--where", f"{key}=*".encode() + name)
            assert bytes_in(row, key) == name
    tables = [["label"], ["threads", "--exited"], ["top", *at, "--view", "containers"],
              *([command, "--by", key] for command in ["history", "report"]
                for key in [TEAM, "cgroup", "pod"])]
    for words in tables:
        table = machine.run_cpc(*words).stdout
        assert "\\x1b" in table and table.replace("\n", "").isprintable()
        assert words[0] != "report" or table.count("\n(total)") == 1
    tags = []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    for flags in [], ["--only", HOSTILE[1]]:
        parser.feed(machine.run_cpc("report", "--by", TEAM, *flags, format="html").stdout)
    assert "table" in tags and "script" not in tags
    series = [labels for labels, _ in page_of(machine)["cpc_cgroup_cycles_total"] if "namespace" in labels]
    assert {bytes_in(labels, "namespace") for labels in series} == {b"ns", *HOSTILE}


@pytest.mark.parametrize("scope, folder, more", [
    ("slurmstepd.scope", "job_4711", {}), ("n1_slurmstepd.scope", "job_4711", {}),
    ("slurmstepd.scope", "s5K1KKYAYG5D00", {"SLURM_JOB_SLUID": "s5K1KKYAYG5D00"})])
def test_the_slurm_prolog_labels_a_job_before_it_has_a_cgroup(machine, scratch, scope, folder, more):
    (scratch / "system.slice" / scope).mkdir(parents=True)
    job = {"SLURM_JOB_ID": "4711", "SLURM_JOB_ACCOUNT": "physics", "SLURM_JOB_PARTITION": "gpu", **more,
           "SLURMD_NODENAME": "n1", "PATH": BUILD / "client", "CPC_CGROUP_MOUNT": scratch}
    subprocess.run([SOURCE / "slurm/prolog"], env=job | {"CPC_SOCKET": machine.socket}, check=True)
    work(machine, f"/system.slice/{scope}/{folder}/step_0/user/task_0", 5)
    only(machine.rows("history", "--by", "job,label:account,label:partition"),
         **{"job": "4711", "label:account": "physics", "label:partition": "gpu"})
    # A failure would drain the node.
    subprocess.run([SOURCE / "slurm/prolog"], env=job | {"CPC_SOCKET": scratch / "none"}, check=True)
