from agentotel.analysis.history.calls import Call
from agentotel.analysis.rules.confusion.confused_tool import ConfusedTool
from agentotel.analysis.rules.confusion.cut_from_shortlist import CutFromShortlist
from agentotel.analysis.rules.slips import SlipRule
from agentotel.model.finding import Kind
from agentotel.model.run import UncheckedReason


class UnknownTool(SlipRule):
    """The model asked for a tool that it was not offered.

    Such a call usually leaves no tool span and no error, so the trace looks healthy. It is
    reported at once. In a transcript, it is a warning if the agent then used a real tool instead.

    Example (fails with the - lines, is healthy with the + lines):
      tools: cancel_loan(loan_id)
      user: Cancel loan LN-4021.
    - call: void_loan(loan_id="LN-4021") -> Error: no such tool
    + call: cancel_loan(loan_id="LN-4021") -> ok
    """

    name = "unknown-tool"
    kind = Kind.TOOL_HALLUCINATION
    remedy = "Check each call's name, and return the list of valid tools to the model."
    false_alarms = "Tools that are described only in the prompt, beside others that are offered."
    is_urgent = True
    runs_after = (ConfusedTool, CutFromShortlist)

    def on_request(self, call: Call) -> None:
        if call.asked and call.offered is None:
            self.cannot_check(UncheckedReason.NO_TOOL_DEFINITIONS)
        elif call.unknown:
            self.hold(
                call,
                "The model called a tool that it was not offered.",
                f"Called {call}. Offered: {', '.join(list(call.offered or ())[:30]) or 'none'}.",
            )
