from agentotel.analysis.history import unseen
from agentotel.analysis.history.calls import Call, Value
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.rule import RunContext
from agentotel.analysis.rules.hallucination.placeholder_argument import PlaceholderArgument
from agentotel.analysis.rules.slips import SlipRule
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import Ending
from agentotel.text.patterns import regex

_NUMBER = regex(r"\d{3,}")


class InventedArgument(SlipRule):
    """A call uses an id, a credential, a phone number or an address that it was never given.

    The value is in no prompt, tool result, retrieved document, schema or trusted context. An
    example in a tool's description is no source for a write. A name that the agent chose for
    something new is its own, then and afterwards. It is a warning in a read, and in a write that
    was refused and put right. A guessed password or access token is always an error.

    Example (fails with the - lines, is healthy with the + lines):
    - user: Cancel my loan.
    + user: Cancel loan 4021.
      call: cancel_loan(loan_id="LN-4021") -> ok
    """

    name = "invented-argument"
    kind = Kind.TOOL_HALLUCINATION
    remedy = "Have the agent look the value up or ask for it, and reject ids that it has not seen."
    false_alarms = (
        "Public ids that the model knows by heart. Without model calls, ids that come from the "
        "application's own code: declare those with `agentotel.trust()`."
    )
    rests_on_absence = True
    superseded_by = (PlaceholderArgument,)
    traces_arguments = True

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._unasked: list[tuple[Call, Value, bool]] = []
        self._reported: dict[str, Call] = {}
        self._coined: set[str] = set()

    def on_result(self, call: Call) -> None:
        self.on_earlier_result(call)
        super().on_result(call)

    def on_earlier_result(self, call: Call) -> None:
        self._coined |= identifiers.coined(call)

    def on_request(self, call: Call) -> None:
        if self.name in self.run.unchecked and unseen.why_unsure(self.history, call):
            return  # Searching could only tell the same.
        for value in identifiers.looked_up(call):
            if self._is_reported(call, value) or self.is_superseded(call):
                continue
            if str(value.value) in self._coined:
                continue
            is_known = self.run.provenance.is_known(value.value, call.known_sources)
            if is_known and not self._copies_an_example(call, value):
                continue
            if why := unseen.why_unsure(self.history, call):
                self.cannot_check(why)
            elif call.asked:
                self._report(call, value)
            else:
                self._unasked.append((call, value, self.history.model_wrote(str(value.value))))

    def on_close(self, ending: Ending) -> None:
        # Where a model took part, a value that it had not written is the application's own.
        for call, value, from_model in self._unasked:
            if from_model or not self.history.chats:
                self._report(call, value)
        super().on_close(ending)

    def _is_reported(self, call: Call, value: Value) -> bool:
        """A value is reported once, and again if a write uses it after a look-up found nothing."""
        earlier = self._reported.get(str(value.value))
        if earlier is None:
            return False
        return earlier.writes or not call.writes or not (earlier.failed or earlier.came_empty)

    def _copies_an_example(self, call: Call, value: Value) -> bool:
        if not call.writes:
            return False
        # The user's "order 1001" may happen to be the example ORD-1001.
        parts = (value.value, *_NUMBER.findall(str(value.value)))
        if any(self.run.provenance.is_given(part, call.known_sources) for part in parts):
            return False
        return identifiers.is_documented_example(call, value)

    def _report(self, call: Call, value: Value) -> None:
        if self._is_reported(call, value):
            return
        self._reported[str(value.value)] = call
        label = call.argument_label(value.argument)
        message = (
            f"{label} of {call.label} has a value that came from no prompt, result or "
            "trusted context."
        )
        evidence = f"{value.key} = {value.value!r} in {call}"
        details = {"bad_value": str(value.value), "argument": value.argument}
        # A user may have spelled a PIN out in words.
        if identifiers.is_credential(call, value) and not str(value.value).isdecimal():
            self.report(call, Severity.ERROR, message, evidence, **details)
        elif (call.writes or call.failed) and not self._is_fair_guess(call, value):
            self.hold(call, message, evidence, **details)
        else:
            self.report(call, Severity.WARNING, message, evidence, **details)

    def _is_fair_guess(self, call: Call, value: Value) -> bool:
        """An address made of a name and a domain that were both seen is often right."""
        name, at, domain = str(value.value).partition("@")
        parts = (name.replace(".", " "), domain)
        return bool(at) and all(self.run.provenance.is_given(p, call.known_sources) for p in parts)
