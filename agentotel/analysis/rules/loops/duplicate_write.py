import re
from collections.abc import Hashable

from agentotel.analysis.history.calls import Call, excerpt
from agentotel.analysis.rule import Rule, RunContext
from agentotel.analysis.rules.loops.repeated_call import RepeatedCall
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import UncheckedReason
from agentotel.text import fields, numbers, tool_names

# Each of these has its effect again, where setting or deleting a second time changes nothing.
_SENDS = set("send post reply forward notify pay transfer refund charge withdraw wire".split())
_ADDS_UP = _SENDS | set(
    """create add insert append book reserve purchase buy sell place submit schedule invite issue
    deposit""".split()
)
_SQL_INSERT = re.compile(r'": ?"\s*insert into (?!.*on (?:conflict|duplicate))', re.IGNORECASE)
_MAX_RESULT_LENGTH = 4000


class DuplicateWrite(Rule):
    """A write that adds something, such as a payment or a message, succeeded twice in one turn.

    Both calls had the same arguments, and no other tool changed anything between them. It is an
    error when the results name two different records, or a message or money went out. Otherwise it
    is a warning. Nothing is reported when they name the same record, or the user asked for several.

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
        self._writes: dict[Hashable, Call] = {}
        """The latest writes that were all made with one tool, by their signatures."""

    def on_result(self, call: Call) -> None:
        if call.failed or not call.asked or call.effect == "read":
            return
        if self._turn != (call.thread, call.turn, call.name):
            self._turn = call.thread, call.turn, call.name
            self._writes = {}
        if not _adds_up(call):
            if call.writes or _may_delete(call):
                self._writes = {}
            return
        first = self._writes.setdefault(call.signature, call)
        if first is call:
            return
        request = self.run.intent.request(call)
        if not numbers.asks_for_several(request, 2, call.raw_arguments or ""):
            self._compare(first, call)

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
    return tool_names.is_id_key(field.name) or field.name == "number"
