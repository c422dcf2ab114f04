"""The page of `cpc report`, as a parser of HTML sees it."""
from html.parser import HTMLParser

import pytest

from harness.browser import run_in_browser
from harness.checks import only
from scenario.machine import SECOND
from scenario.reports import needs_root, shares_file, work

pytestmark = needs_root


class Page(HTMLParser):
    """Each element as its tag, attributes and text."""

    def __init__(self, text):
        super().__init__()
        self.elements, self._open = [], []
        self.feed(text)
        assert self._open == []

    def handle_starttag(self, tag, attributes):
        self.elements.append({"tag": tag, "text": "", **dict(attributes)})
        self._open += [self.elements[-1]] if tag != "meta" else []

    def handle_endtag(self, tag):
        assert self._open.pop()["tag"] == tag

    def handle_data(self, data):
        for element in self._open:
            element["text"] += data

    def all(self, tag):
        return [element for element in self.elements if element["tag"] == tag]


def test_the_page_draws_the_numbers(machine):
    for cycles in [(1000, 1000), (5000, 1000)]:
        work(machine, 4201, cycles[0], b"sort")
        work(machine, 4202, cycles[1], b"grep")
        machine.cut()
    shares = shares_file(machine, {"name": "big", "users": [4201]}, {"name": "small", "users": [4202]},
                         half_life="none")
    page = Page(machine.run_cpc("report", "--shares", shares, "--price", "2000/total", format="html").stdout)
    assert "big used 75.0% against a share of 50.0%" in only(page.all("main"))["text"]
    assert [bar["style"] for bar in page.all("i") if "style" in bar][:4] == [
        "width:100.00%", "left:66.67%", "width:33.33%", "left:66.67%"]
    heights = [float(bar["height"]) for bar in page.all("rect")]
    assert [height / heights[0] for height in heights] == pytest.approx([1, 1, 5, 1], rel=0.01)
    assert [cell["text"] for cell in page.all("td")][:8] == [
        "1", "6000", "6000", "0.000", "50.0%", "75.0%", "0.354", "1,500.00"]
    assert {"sort", "grep", "4201"} <= {name["text"] for name in page.all("bdi")}


def page_of(machine, *args):
    return Page(machine.run_cpc("report", *args, format="html").stdout)


def largest_card(page):
    return only([card for card in page.all("div")
                 if card.get("class") == "card" and card["text"].startswith("Largest")])["text"]


def test_the_largest_account_agrees_with_the_chart(machine):
    work(machine, 4201, 300)
    work(machine, 4202, 300)
    machine.cut(3600)
    work(machine, 4203, 400)
    machine.cut(3600)
    shares = shares_file(machine, {"name": "solo", "users": [4203]}, {"name": "lab"},
                         *({"name": str(uid), "parent": "lab", "users": [uid]} for uid in [4201, 4202]))
    card = "Largest accountlab60.0% of all charges, with the accounts below it"
    assert largest_card(page_of(machine, "--shares", shares)) == card
    assert largest_card(page_of(machine, "--shares", shares, "--limit", 1)) == card
    assert largest_card(page_of(machine, "--shares", shares, "--half-life", "1h")) == (
        card + ". Lately solo used more: 57.1%")


def test_long_names_are_told_apart_and_none_is_clipped(machine):
    paths = [f"/ci/runners/shared-linux-amd64/project-{project}/pipelines/nightly-integration/steps/job-{job}"
             for project in ["apple", "peach"] for job in [1, 2]]
    for path in paths:
        work(machine, 4201, 100, cgroup=path.encode())
    machine.cut()
    for by in "user", "cgroup":
        # The page's policy forbids all scripts, the one that measures it included.
        page = machine.run_cpc("report", "--by", by, format="html").stdout.replace("default-src 'none'; ", "")
        names = run_in_browser(page, """
            return [...document.querySelectorAll('.name')].map(name => [
                name.querySelector('bdi')?.title, name.textContent,
                name.scrollWidth > name.clientWidth || name.scrollHeight > name.clientHeight + 2]);""")
        assert [text for _, text, clipped in names if clipped] == []
        labels = {text: path for path, text, _ in names if path in paths and text != path}
        assert sorted(labels.values()) == paths
        assert all(path.split("project-")[1][:5] in label for label, path in labels.items())


@pytest.mark.parametrize("rollup_s, flags, step", [
    (2100, [], "1 hour"), (3610, [], "1 hour"), (3600, ["--step", "30m"], "1 hour"),
    (1800, ["--step", "30m"], "30 minutes"), (25 * 3600, [], "1 day")])
def test_the_charts_steps_are_no_finer_than_the_rollups(machine, rollup_s, flags, step):
    thread = machine.spawn(1)
    for _ in range(8):
        machine.run(thread, cpu_time=rollup_s * SECOND, cycles=100)
        machine.cut(rollup_s)
    page = page_of(machine, *flags)
    assert f"in steps of {step}" in only(page.all("svg"))["aria-label"]
    raised = f"The chart has steps of {step}, not 30 minutes" in only(page.all("main"))["text"]
    assert raised == (bool(flags) and rollup_s > 1800)
    bars = [(float(bar["x"]), float(bar["width"])) for bar in page.all("rect")]
    assert len(bars) >= 5 and all(next_x - x < 1.5 * width for (x, width), (next_x, _) in zip(bars, bars[1:]))


def test_hostile_names_stay_text_in_every_format(machine):
    names = [b"<script>x()//", b"</title><img>", b'" onclick="x()', b"&lt;'", b"=1+1", b"\x1b[2J\xff\n",
             "\u202eevil".encode(), b"(unattributed)"]
    shown = ["<script>x()//", "</title><img>", '" onclick="x()', "&lt;'", "=1+1", r"\x1b[2J\xff\x0a",
             r"\xe2\x80\xaeevil", '"(unattributed)"']
    for uid, name in enumerate(names):
        work(machine, 4200 + uid, 100 - uid, name, b"/" + name)
    machine.cut()
    shares = shares_file(machine, {"name": "</style><a href=x>", "users": [4200]})
    for args in [["--by", "command"], ["--by", "cgroup"], ["--shares", shares]]:
        text = machine.run_cpc("report", *args, format="html").stdout
        page = Page(text)
        assert set(shown) <= {name["text"] for name in page.all("bdi")}
        assert not {element["tag"] for element in page.elements} & {"script", "img", "a", "link"}
        assert not {key for element in page.elements for key in element} & {"onclick", "src", "href"}
        assert "url(" not in text and "\x1b" not in text

    table = machine.run_cpc("report", "--by", "command").stdout
    assert [line.split("  ")[0] for line in table.splitlines()[3:11]] == shown
    rows = machine.rows("report", "--by", "command")[:-1]
    assert [bytes.fromhex(row.get("account_hex", "")) or row["account"].encode() for row in rows] == names
    assert "'=1+1" in machine.run_cpc("report", "--by", "command", format="csv").stdout
