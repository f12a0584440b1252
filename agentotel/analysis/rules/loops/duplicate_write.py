import re
from collections.abc import Hashable

from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Answer, Call, excerpt
from agentotel.analysis.rule import Rule, RunContext
from agentotel.analysis.rules.loops.repeated_call import RepeatedCall
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import Ending, UncheckedReason
from agentotel.text import fields, money, numbers, repeats, tool_names
from agentotel.text.patterns import regex

# Each of these has its effect again, where setting or deleting a second time changes nothing.
_TELLS = set("send post reply forward notify".split())
_SENDS = _TELLS | set("pay transfer refund charge withdraw wire".split())
_ADDS_UP = _SENDS | set(
    """create add insert append book reserve purchase buy sell place submit schedule invite issue
    deposit""".split()
)
_SQL_INSERT = regex(r'": ?"\s*insert into (?!.*on (?:conflict|duplicate))', re.IGNORECASE)
_MAX_RESULT_LENGTH = 4000


class DuplicateWrite(Rule):
    """A write that adds something, such as a payment or a message, succeeded twice in one turn.

    Both calls had the same arguments, apart from an idempotency key or a request id, and no other
    tool did more than send a message between them. It is an error when the results name two
    different records, or a message or money went out. Otherwise it is a warning. Nothing is
    reported when they name the same record, the user asked for several, or the payments add up to
    the total that the user named.

    Example (fails with the - lines, is healthy with the + lines):
      user: Reserve Emma for me.
      call: reserve_book(title="Emma") -> {"id": "RS-1001"}
    - call: reserve_book(title="Emma") -> {"id": "RS-1002"}
      agent: It is reserved.
    """

    name = "duplicate-write"
    kind = Kind.RECOVERY_LOOP
    remedy = "Give the tool an idempotency key, and make its result say plainly that it is done."
    false_alarms = "The user wanted two, and said so without a number."
    superseded_by = (RepeatedCall,)

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._turn: Hashable = None
        self._tool = ""
        """The last tool that changed something."""
        self._writes: dict[Hashable, Call] = {}
        """The writes that no other tool can have undone, by what they asked for."""
        self._instalments: dict[Call, list[Call]] = {}
        """For a payment that may be one part of a total, its repeats."""

    @wakes_on(Cue.ACTION)
    def on_result(self, call: Call) -> None:
        if call.failed or not call.asked or call.effect == "read":
            return
        if self._turn != (call.thread, call.turn):
            self._turn = call.thread, call.turn
            self._writes = {}
        if self._tool != call.name:
            self._tool = call.name
            self._writes = {k: w for k, w in self._writes.items() if _outlasts(w, call)}
        if not _adds_up(call):
            if call.writes or _may_delete(call):
                self._writes = {}
            return
        first = self._writes.setdefault(_what_is_asked(call), call)
        if first is call:
            return
        request = self.run.intent.request(call)
        if numbers.asks_for_several(request, 2, call.raw_arguments or ""):
            return
        if money.instalments(request, call.raw_arguments) > 1:
            self._instalments.setdefault(first, []).append(call)
        else:
            self._compare(first, call)

    @wakes_on(Cue.ACTION)
    def on_answer(self, answer: Answer) -> None:
        self._check_instalments(answer.request)

    @wakes_on(Cue.ACTION)
    def on_close(self, ending: Ending) -> None:
        self._check_instalments(self.run.intent.last_request)

    def _check_instalments(self, request: str) -> None:
        while self._instalments:
            first, again = self._instalments.popitem()
            if len(again) + 1 != money.instalments(request, first.raw_arguments):
                self._compare(first, again[-1])

    def _compare(self, first: Call, second: Call) -> None:
        if second.step.partial:
            self.cannot_check(UncheckedReason.PARTIAL)
            return
        made = _new_records(second)
        if made and made == _new_records(first):
            return
        self.report(
            second,
            Severity.error_if(bool(made) or tool_names.verb(second.name) in _SENDS),
            f"{second.label} succeeded twice with the same arguments.",
            f"{second} → {excerpt(first.result or '')}, then {excerpt(second.result or '')}",
            subject=second.topic,
        )


def _adds_up(call: Call) -> bool:
    if call.writes:
        return tool_names.verb(call.name) in _ADDS_UP and bool(call.values)
    return _SQL_INSERT.search((call.raw_arguments or "")[:2000]) is not None


def _outlasts(write: Call, later: Call) -> bool:
    """A message undoes nothing, but any other tool may undo a write or give cause for a message."""
    return write.name == later.name or (_is_message(later) and not _is_message(write))


def _is_message(call: Call) -> bool:
    return tool_names.verb(call.name) in _TELLS


def _what_is_asked(call: Call) -> Hashable:
    """A model that makes up a new idempotency key for a retry still asks for the same thing."""
    arguments = call.arguments or {}
    if not any(map(repeats.is_bookkeeping, arguments)):
        return call.signature
    kept = [item for item in arguments.items() if not repeats.is_bookkeeping(item[0])]
    return call.tool, repr(sorted(kept))


def _may_delete(call: Call) -> bool:
    return "select" not in (call.raw_arguments or "")[:40].lower()


def _new_records(call: Call) -> set[str]:
    """Return the ids in a result that the call itself did not hold."""
    found = fields.read((call.result or "")[:_MAX_RESULT_LENGTH])
    ids = {field.text for field in found if not field.is_key and _is_id(field)}
    return {text for text in ids if text not in (call.raw_arguments or "")}


def _is_id(field: fields.Field) -> bool:
    if not field.path:
        return field.text.isalnum() and not field.text.isalpha()
    is_id = tool_names.is_id_key(field.name) or field.name == "number"
    return is_id and not repeats.is_bookkeeping(field.name)
