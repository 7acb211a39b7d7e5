"""Tells an error that someone meant from a crash."""

from __future__ import annotations

import dis
import traceback
from types import TracebackType

from .project import PROJECT
from .show import steady

ACCIDENTS = (IndexError, KeyError, AttributeError, TypeError, NameError, UnboundLocalError, ZeroDivisionError, RecursionError, StopIteration)
# A container or an iterator says that it lacks something by letting the error of an inner one through.
PROTOCOLS = {
    "__getitem__": LookupError, "__delitem__": LookupError, "pop": LookupError, "popitem": LookupError, "remove": LookupError,
    "__getattr__": AttributeError, "__next__": StopIteration,
}  # fmt: skip


def describe(error: BaseException, dropped: list[object]) -> dict[str, str]:
    """The outcome, result and place of a call that raised. The trial took the dropped keys out of its input."""
    try:
        message = str(error)
    except Exception:  # noqa: BLE001
        message = ""
    result = steady(": ".join(filter(None, [type(error).__name__, message]))).replace("\n", "\\n")
    frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    own = [(code, line) for code, line in frames if PROJECT.owner_of(code.co_filename) == "product"]
    if isinstance(error, MemoryError):
        return {"outcome": "exhausted", "result": result}
    if (
        not own
        or type(error) not in ACCIDENTS
        or was_raised(error.__traceback__)
        or isinstance(error, PROTOCOLS.get(own[0][0].co_name, ()))
        # What goes wrong in a test's own callback is not the product's doing.
        or PROJECT.owner_of(frames[-1][0].co_filename) == "helper"
        # The dict may have lost a key that it must have.
        or (isinstance(error, KeyError) and any(key in dropped for key in error.args))
    ):
        return {"outcome": "errored", "result": result}
    code, line = own[-1]
    return {"outcome": "crashed", "result": result, "where": f"{PROJECT.name_of(code.co_filename)}:{line}"}


def was_raised(trace: TracebackType | None) -> bool:
    """Whether an exception began at a raise statement."""
    while trace and trace.tb_next:
        trace = trace.tb_next
    return trace is not None and dis.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
