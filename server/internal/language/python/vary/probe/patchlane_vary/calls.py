"""What instrumented tests call in place of their own calls, operators and assertions."""

from __future__ import annotations

import builtins
import threading
from collections.abc import Callable
from typing import Any

import pytest

from .callee import OPERATIONS, is_product_operation, owner_of_call
from .recording import RAN, Call, Recording
from .sites import PROBE, Site


class Probe:
    def __init__(self) -> None:
        self.recording: Recording | None = None
        self.lenient = Lenient(self)

    def listening(self, thread: Callable[[], int] = threading.get_ident) -> Recording | None:
        """Test code that the product calls back, or that another thread runs, is left as it is."""
        recording = self.recording
        return recording if recording and not recording.deaf and recording.thread == thread() else None

    def start(self, place: tuple[Any, ...], callee: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Call | None:
        recording = self.listening()
        if not recording:
            return None
        site = Site(*place)
        owner = owner_of_call(site, callee, args)
        return recording.start(Call(site, owner, callee, list(args), keywords)) if owner else None

    def call(self, place: tuple[Any, ...], callee: Any, /, *args: Any, **keywords: Any) -> Any:
        call = self.start(place, callee, args, keywords)
        return call.make() if call else callee(*args, **keywords)

    async def call_and_wait(self, place: tuple[Any, ...], callee: Any, /, *args: Any, **keywords: Any) -> Any:
        call = self.start(place, callee, args, keywords)
        return await (call.make_and_wait() if call else callee(*args, **keywords))

    def operate(self, place: tuple[Any, ...], *operands: Any) -> Any:
        form, name = place[3:5]
        operation = OPERATIONS.get(form) or (lambda owner, *value: (setattr if value else getattr)(owner, name, *value))
        recording = self.listening()
        if recording and is_product_operation(form, operands):
            return recording.start(Call(Site(*place), "product", operation, list(operands), {})).make()
        return operation(*operands)


class Lenient:
    """Lets a test go on past an assertion that fails."""

    def __init__(self, probe: Probe) -> None:
        self.probe = probe

    def __enter__(self) -> None:
        if recording := self.probe.listening():
            recording.checking.update(call.site.id for call in recording.open)

    def __exit__(self, _kind: object, error: object, _trace: object) -> bool:
        recording = self.probe.listening()
        if not recording or not isinstance(error, (Exception, pytest.fail.Exception)):
            return False
        recording.write("failed", True)
        return True


THE_PROBE = Probe()


def install() -> None:
    vars(builtins).update({PROBE: THE_PROBE, PROBE + "ran": RAN.add})
