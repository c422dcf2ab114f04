"""Assertions that several tests make."""

# A task takes a few faults after it has reported, and the kernel's own count includes some, taken on its
# behalf during exec, that are no perf event.
FAULT_SLACK = 40


def only(rows, **fields):
    """The one row that has those fields."""
    found = [row for row in rows if all(row.get(name) == value for name, value in fields.items())]
    assert len(found) == 1, f"expected one row with {fields}, found {len(found)}: {(found or rows)[:20]}"
    return found[0]


def total(rows, event, group="counts"):
    return sum(row[group][event] for row in rows)


def assert_faults(row, expected, slack=FAULT_SLACK):
    assert abs(row["counts"]["page-faults"] - expected) <= slack, f"expected {expected} faults in {row}"


def assert_balanced(books):
    assert books["cpu-time"]["threads"] > 0, books
    for event, book in books.items():
        if book["cores"] is None:
            assert book["threads"] is book["idle"] is book["unattributed"] is None, f"{event}: {book}"
        else:
            assert book["threads"] + book["idle"] + book["unattributed"] == book["cores"], f"{event}: {book}"


def received(row):
    """The fraction of a row's CPU time that was neither stolen nor in interrupts."""
    counts = row["counts"]
    return 1 - (counts["interrupt-time"] + (counts["steal-time"] or 0)) / counts["cpu-time"]
