import re

from agentotel.analysis.history.calls import Call
from agentotel.analysis.rules.slips import SlipRule
from agentotel.model.finding import Kind, Severity
from agentotel.text.patterns import regex
from agentotel.text.tool_names import words

_PLACEHOLDER = regex(
    r"""<[a-z]+(?:[ _-]\w+)+> | <(?:unknown|id|name|email|value)> | \{\{?\w+(?:\.\w+)*\}\}?
    | \[(?:your|insert|enter)\ [^\]]+\] | (?:your|insert|enter)_\w+ | \w+_(?:here|placeholder)
    | placeholder\w*""",
    re.IGNORECASE | re.VERBOSE,
)
# These arguments take source text, in which a blank is meant.
_VERBATIM = {"old", "new", "str", "string", "template", "pattern", "replacement"}


class PlaceholderArgument(SlipRule):
    """An argument is a blank that was never filled in, such as `<order_id>` or `YOUR_KEY_HERE`.

    It is a warning in a read, and in a write that was refused and put right.

    Example (fails with the - lines, is healthy with the + lines):
      user: Cancel loan LN-4021.
    - call: cancel_loan(loan_id="<loan_id>") -> ok
    + call: cancel_loan(loan_id="LN-4021") -> ok
    """

    name = "placeholder-argument"
    kind = Kind.TOOL_HALLUCINATION
    remedy = "Make dependent calls one at a time, so that the model has the value that it needs."
    false_alarms = "Tools that take a template, and fill it in themselves."
    rests_on_absence = True

    def on_request(self, call: Call) -> None:
        if not call.asked:
            return
        for value in call.values:
            text = value.value
            if not isinstance(text, str) or len(text) > 80 or not _PLACEHOLDER.fullmatch(text):
                continue
            if not _VERBATIM.isdisjoint(words(value.key)[-1:]):
                continue
            if self.run.provenance.is_given(text, call.known_sources):
                continue
            message = f"{call.argument_label(value.argument)} of {call.label} is a placeholder."
            evidence = f"{value.key} = {text!r} in {call}"
            details = {"bad_value": text, "argument": value.argument}
            if call.writes:
                self.hold(call, message, evidence, **details)
            else:
                self.report(call, Severity.WARNING, message, evidence, **details)
