"""The installed man pages and completion, against what the programs' own --help says."""
import re
import subprocess

import pytest

from harness import TIMEOUT
from package.main_job import output_of


@pytest.fixture(scope="module")
def commands(prefix):
    listed = output_of(prefix / "bin/cpc", "--help").split("Commands:\n")[1].split("\n\n")[0]
    names = re.findall(r"(?m)^  (\S+)", listed)
    assert "history" in names
    return names


@pytest.fixture(scope="module")
def flags(prefix, commands):
    """The flags in the help of "cpc", "cpc run", "cpcd" and so on."""
    def of(program, *words):
        return set(re.findall(r"(?m)^  (?:-\w,)?(--[\w-]+)", output_of(prefix / program, *words, "--help")))

    found = {"cpc": of("bin/cpc"), "cpcd": of("sbin/cpcd"),
             **{f"cpc {command}": of("bin/cpc", command) for command in commands}}
    assert all("--socket" in names for names in found.values())
    return found


def man(prefix, page):
    return output_of("man", page, env={"MANPATH": prefix / "share/man", "MANWIDTH": "100", "LANG": "C.UTF-8",
                                       "PATH": "/usr/bin:/bin"})


def complete(prefix, line):
    """Types `line` into bash, has readline insert every completion, and returns those words."""
    keys = f". /usr/share/bash-completion/bash_completion\n{line}\x1b*\x01printf '%s\\n' \n"
    done = subprocess.run(["bash", "--norc", "--noprofile", "-i"], input=keys, capture_output=True, text=True,
                          cwd=prefix, timeout=TIMEOUT, start_new_session=True,
                          env={"XDG_DATA_DIRS": f"{prefix}/share:/usr/share", "HISTFILE": "", "TERM": "dumb",
                               "INPUTRC": "/dev/null", "PATH": f"{prefix}/bin:{prefix}/sbin:/usr/bin:/bin"})
    assert not re.search(r"bash: (?!cannot set terminal|no job control)", done.stderr), done.stderr
    return set(done.stdout.splitlines()[line.count(" "):])


def test_groff_has_no_warning_about_any_page(prefix):
    pages = list((prefix / "share/man").glob("man?/*"))
    assert {page.suffix for page in pages} == {".1", ".3", ".5", ".8"}
    for page in pages:
        done = subprocess.run(["groff", "-man", "-Tutf8", "-ww", "-z", page], cwd=prefix / "share/man",
                              capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), page


def test_each_page_has_the_flags_of_its_help(prefix, flags):
    for words, expected in flags.items():
        options = re.search(r"(?ms)^OPTIONS$(.*?)^\S", man(prefix, words.replace(" ", "-")))[1]
        assert set(re.findall(r"(?m)^ {7}(--[\w-]+)", options)) == expected, words


def test_the_main_page_leads_to_every_command(prefix, commands):
    assert re.findall(r"cpc-(\S+)\(1\)", man(prefix, "cpc")) == commands


@pytest.mark.parametrize("first", ["cpcq_connect", "cpc_open", "pctx_capture"])
def test_every_function_has_a_page_that_declares_it(prefix, first):
    (library,) = prefix.rglob("libcpc.so")
    family = first.split("_")[0]
    functions = re.findall(rf" T ({family}_\w+)", output_of("nm", "--dynamic", library))
    assert sorted(page.stem for page in prefix.glob(f"share/man/man3/{family}_*")) == sorted(functions)
    page = man(prefix, first)
    assert [name for name in functions if f" {name}(" not in page] == []


def test_bash_completes_the_commands_and_the_flags_of_the_help(prefix, commands, flags):
    assert complete(prefix, "cpc ") == set(commands)
    for words, expected in flags.items():
        assert complete(prefix, f"{words} --") == expected, words


@pytest.mark.parametrize("line, expected", [
    ("cpc his", {"history"}),
    ("cpc --socket run --format json thr", {"threads"}),
    ("cpc --socket=a:b thr", {"threads"}),
    ("cpc history --by cg", {"cgroup"}),
    ("cpc history --since 08:00 --format j", {"json"}),
    ("cpc history --by=us", {"--by=user"}),
    ("cpc threads --exited --uid roo", {"root"}),
    ("cpc threads --limit ", set()),
    ("cpc run --output bin/", {"bin/cpc"}),
    ("cpc run -- systemd-analyz", {"systemd-analyze"}),
    ("cpc run --limit 3 --no-wait systemd-analyz", {"systemd-analyze"}),
    ("cpc run -- cpcd --max-d", {"--max-disk"}),
    ("cpcd --log-level w", {"warning"}),
    ("cpcd --state-dir sb", {"sbin"}),
])
def test_bash_completes_what_fits_the_place(prefix, line, expected):
    assert complete(prefix, line) == expected
