"""The daemon's answers as flat rows."""
from __future__ import annotations

from typing import Any, Dict, List

# The fields of a row that are lists in the order of the events, and the step's span.
_NESTED = {"counts", "charged", "idle", "step"}
# The marks that every row has, each with its value where the daemon leaves the mark out.
_FLAGS = {"other": False, "omitted": 0}
_EVENT_LISTS = ("scaled", "partial")


class Rows(List[Dict[str, Any]]):
    """A list of dicts that all have the same keys, and only numbers, text, booleans and None as values.

    events: by name, each event's unit, state, coverage, and the reason for a coverage below 1
    notes:  sentences that a reader of the numbers should know
    fields: all of the answer but its rows, such as `period`, `gaps` and `unattributed`
    """

    def __init__(self, answer: dict[str, Any]) -> None:
        super().__init__(_flatten(answer))
        self.events: dict[str, dict[str, Any]] = {event["name"]: event for event in answer["events"]}
        self.notes: list[str] = answer["notes"]
        self.fields = {name: value for name, value in answer.items() if name != "rows"}


def _flatten(answer: dict[str, Any]) -> list[dict[str, Any]]:
    events, rows = answer["events"], answer["rows"]
    names = [event["name"] for event in events]
    declared = [column["name"] for column in answer["columns"]]
    # Fields such as `name_hex` and `lost` are not declared, and come only in the rows that need them.
    present = dict.fromkeys([*declared, *(field for row in rows for field in row)])
    fields = [field for field in present if field not in {*_NESTED, *_FLAGS, *_EVENT_LISTS}]

    def flat(row: dict[str, Any]) -> dict[str, Any]:
        span = row.get("step", answer["period"])
        result = {"start_ns": span["start_ns"], "end_ns": span["end_ns"]}
        result.update((field, row.get(field)) for field in fields)
        result.update(zip(names, row["counts"]))
        charges = zip(events, row.get("charged", row["counts"]))
        result.update((f"charged:{event['name']}", count) for event, count in charges if event.get("charged"))
        if "idle" in present:
            result.update(zip((f"idle:{name}" for name in names), row.get("idle", [None] * len(names))))
        result.update((mark, row.get(mark, default)) for mark, default in _FLAGS.items())
        result.update((mark, " ".join(row.get(mark, ()))) for mark in _EVENT_LISTS)
        return result

    return [flat(row) for row in rows]
