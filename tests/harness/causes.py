"""Reads the answers of `cpc why`."""
import collections

OF_WAIT = ("neighbour", "own", "throttled", "unknown")


def parts_of_wait(answer, key="command"):
    """Time by cause, with each neighbour under its key. They must add up to the wait."""
    parts = collections.Counter()
    for row in answer["rows"]:
        if row["cause"] in OF_WAIT:
            parts[row[key] or row["neighbour"] or row["cause"]] += row["time_ns"]
    assert sum(parts.values()) == answer["wait_ns"]
    return parts


def percents_of_wait(answer, key="command"):
    parts = parts_of_wait(answer, key)
    return collections.Counter({name: 100 * ns / answer["wait_ns"] for name, ns in parts.items()})
