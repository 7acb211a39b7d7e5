"""Records the calls of one trial."""

from __future__ import annotations

import inspect
import json
import os
import re
import signal
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from . import failure
from .callee import receiver_of
from .inputs import Inputs, parameters_of, siblings
from .project import is_product
from .show import literal, show, state
from .sites import Site

# The blocks that have run since the innermost call started.
RAN: set[int] = set()
NAME = re.compile(r"[\w.]+")
FORMS = {"[]": "{}[{}]", "[]=": "{}[{}] = {}", "del": "del {}[{}]", ".": "{}.{name}", ".=": "{}.{name} = {}"}
NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class Stop(BaseException):
    """Ends a test that has shown all that was wanted of it."""


def stop_timers() -> None:
    """Lets a trial take any time from here on."""
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.setitimer(signal.ITIMER_PROF, 0)


@dataclass(eq=False)
class Call:
    site: Site
    owner: str
    callee: Any
    args: list[Any]
    keywords: dict[str, Any]
    recording: Recording = field(init=False)
    # The name of the function that is called in place of the test's own.
    sibling: str = ""
    text: str = ""
    # The ids of the arguments that are not the test's own, but changed copies.
    copies: set[int] = field(default_factory=set)
    # Its place among the recorded calls, if it is one.
    index: int | None = None
    watched: dict[str, object] = field(default_factory=dict)
    before: dict[str, str] = field(default_factory=dict)
    outer_blocks: set[int] = field(default_factory=set)

    def make(self) -> Any:
        try:
            result = self.callee(*self.args, **self.keywords)
        except BaseException as error:
            self.recording.finish(self, None, error)
            raise
        return self.recording.finish(self, result, None)

    async def make_and_wait(self) -> Any:
        try:
            result = await self.callee(*self.args, **self.keywords)
        except BaseException as error:
            self.recording.finish(self, None, error)
            raise
        return self.recording.finish(self, result, None)

    def is_operation(self) -> bool:
        return self.site.form not in ("call", "method")

    def snapshot(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for name, value in self.watched.items():
            state(name, value, found)
        return found


class Recording:
    def __init__(self, trial: dict[str, Any], file: int) -> None:
        self.file, self.most = file, trial["calls"]
        self.inputs = Inputs(trial.get("changes") or [], lambda found: self.write("input", found))
        self.thread = threading.get_ident()
        self.unwritten: list[str] = []
        # While this is above zero, test code runs as if it were not instrumented.
        self.deaf = 0
        self.count = 0
        self.open: list[Call] = []
        # The text of each site's last call, and of the call that made each object.
        self.texts: dict[str, str] = {}
        self.makers: dict[int, tuple[object, str]] = {}
        # What the writer of a test needs: the call that was varied, and the sites that change state or hold assertions.
        self.varied: Call | None = None
        self.visits: Counter[str] = Counter()
        self.changing: set[str] = set()
        self.checking: set[str] = set()
        self.detail: Callable[[Call, Any, BaseException | None, dict[str, str]], object] | None = None

    # The defaults keep the real functions, whatever a test mocks.
    def write(self, kind: str, record: object, encode: Callable[[object], str] = json.dumps) -> None:
        self.unwritten.append(encode({kind: record}) + "\n")

    def flush(self, write: Callable[[int, bytes], int] = os.write) -> None:
        write(self.file, "".join(self.unwritten).encode())
        self.unwritten.clear()

    def start(self, call: Call) -> Call:
        if self.count >= self.most and all(other.index is None for other in self.open):
            self.deaf += 1
            raise Stop
        call.recording, call.outer_blocks = self, set(RAN)
        self.deaf += 1
        try:
            self.describe(call)
        finally:
            self.deaf -= 1
        self.deaf += call.owner == "product"
        self.open.append(call)
        RAN.clear()
        return call

    def describe(self, call: Call) -> None:
        site = call.site
        self.visits[site.id] += 1
        # What is compared with a result is an expected value.
        if self.inputs.matter_at(site.id) and site.form not in ("==", "!=") and self.count < self.most:
            own = [*call.args, *call.keywords.values()]
            self.vary(call)
            call.copies = set(map(id, [*call.args, *call.keywords.values()])) - set(map(id, own))
            if self.inputs.made and not self.varied:
                self.varied = call
        given: list[str] = []
        call.text = self.texts[site.id] = self.text_of(call, given)
        call.before = call.snapshot()
        if self.count < self.most and (self.inputs.made or not self.inputs.changes):
            call.index = self.count
            self.count += 1
            record = {"site": site.id, "path": site.path, "line": site.line, "text": call.text, "callee": call.owner}
            self.write("call", {**record, "given": "; ".join(dict.fromkeys(given))})
            self.flush()

    def vary(self, call: Call) -> None:
        site, inputs = call.site, self.inputs
        parameters = [] if call.is_operation() else parameters_of(call.callee)
        names = [parameter.name for parameter in parameters if parameter.kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD]
        slot = site.name or site.form
        for at, value in enumerate(call.args):
            label = names[at] if at < len(names) else ""
            call.args[at] = inputs.vary(f"{site.id}#{at}", f"{slot}.{label or at}", label, value)
        for name, value in call.keywords.items():
            call.keywords[name] = inputs.vary(f"{site.id}#{name}", f"{slot}.{name}", name, value)
        if call.owner != "product" or call.is_operation():
            return
        # An option that the test leaves out is an input too.
        for parameter in parameters:
            name, default = parameter.name, parameter.default
            is_given = name in call.keywords or name in names[: len(call.args)]
            if not is_given and parameter.kind in NAMED and default is not parameter.empty and not name.startswith("_"):
                value = inputs.vary(f"{site.id}#{name}", f"{slot}.{name}", name, default)
                if value is not default:
                    call.keywords[name] = value
        others = siblings(call.callee)
        call.sibling = inputs.choose(f"{site.id}#()", slot, "", site.name, {name: name for name in others}, "")
        call.callee = others.get(call.sibling, call.callee)

    def operand(self, call: Call, written: tuple[str, str] | None, value: object, given: list[str]) -> str:
        """A plain value as itself, and any other as the test wrote it."""
        source, site = written or ("", "")
        text = literal(value)
        is_name = bool(NAME.fullmatch(source))
        if is_name and call.owner == "product" and call.site.form != "." and (is_product(value) or type(value) in (list, dict, set)):
            call.watched[source] = value
        if text is not None:
            return text
        if id(value) in call.copies:
            return show(value)
        if not is_name:
            return self.texts.get(site) or (show(value) if is_product(value) or isinstance(value, (list, tuple, dict)) else "") or source or show(value)
        if id(value) in self.makers and site not in self.texts:
            given.append(f"{source} = {self.makers[id(value)][1]}")
        elif is_product(value) and site not in self.texts and not isinstance(value, type):
            given.append(f"{source} = {show(value)}")
        return source

    def text_of(self, call: Call, given: list[str]) -> str:
        site = call.site
        if call.is_operation():
            operands = [self.operand(call, written, value, given) for written, value in zip(site.operands, call.args)]
            return FORMS.get(site.form, f"{{}} {site.form} {{}}").format(*operands, name=site.name)
        head, *written = site.operands
        values = [*call.args, *call.keywords.values()]
        # After *args, sources and values no longer line up.
        sources = [] if any(source.startswith("*") for source, _ in written) else written
        texts = [self.operand(call, sources[at] if at < len(sources) else None, value, given) for at, value in enumerate(values)]
        texts[len(call.args) :] = [f"{name}={text}" for name, text in zip(call.keywords, texts[len(call.args) :])]
        receiver = receiver_of(call.callee) if site.form == "method" else call.callee
        callee = self.operand(call, head, receiver, given) if is_product(receiver) or id(receiver) in self.makers else head[0]
        callee = f"{callee}.{call.sibling or site.name}" if site.form == "method" else call.sibling or callee
        return f"{callee}({', '.join(texts)})"

    def finish(self, call: Call, result: Any, error: BaseException | None) -> Any:
        blocks = set(RAN)
        self.deaf += call.owner != "product"
        try:
            if not isinstance(error, Stop):
                self.conclude(call, result, error, blocks)
        finally:
            self.deaf -= 1
            self.open.remove(call)
            RAN.clear()
            RAN.update(blocks, call.outer_blocks)
        return result

    def conclude(self, call: Call, result: Any, error: BaseException | None, blocks: set[int]) -> None:
        changed = {name: text for name, text in call.snapshot().items() if call.before.get(name) != text}
        if changed or call.site.name == "next" or call.owner == "foreign":
            self.changing.add(call.site.id)
        if literal(result) is None and call.site.form != ".":
            self.makers.setdefault(id(result), (result, call.text))
        if call.index is None:
            return
        ending: dict[str, object] = dict(failure.describe(error, self.inputs.dropped)) if error else {"outcome": "returned", "result": ""}
        if not error and (result is not None or call.site.is_used):
            ending["result"] = show(result)
        if self.detail and call.index == self.most - 1:
            ending["detail"] = self.detail(call, result, error, changed)
        state_lines = [f"{name} = {text}" for name, text in sorted(changed.items())]
        self.write("return", {"call": call.index, "state": state_lines, "blocks": sorted(blocks), **ending})
