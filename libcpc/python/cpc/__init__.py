"""CPU performance counters: `measure` counts a block of code, and the other functions query cpcd."""
from ._error import Error
from ._measure import Region, measure
from ._queries import history, status, totals, watch
from ._rows import Rows

__all__ = ["Error", "Region", "Rows", "history", "measure", "status", "totals", "watch"]
