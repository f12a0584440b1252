from agentotel.analysis.history.calls import Call
from agentotel.analysis.history.deeds import Deed
from agentotel.analysis.history.sources import Origin
from agentotel.analysis.rule import Rule
from agentotel.analysis.rules.termination.non_answer import NonAnswer
from agentotel.model import jsontext
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import Ending
from agentotel.text import tool_names

# A short run that ends on a call is how an application takes structured output from a model.
_MIN_MODEL_CALLS = 5


class UnfinishedRun(Rule):
    """A run of many steps stopped while the model was still calling tools, as at a step limit.

    A run may end on a write, or on the call that submits its work or carries its answer.

    Example (fails with the - lines, is healthy with the + lines):
      call: search_books(query="rivers") -> ["Deltas"]
      call: search_books(query="lakes") -> ["Still Water"]
      call: search_books(query="seas") -> ["Tides"]
      call: search_books(query="ponds") -> ["Frogs"]
    - call: search_books(query="brooks")
    + agent: Try Deltas.
    """

    name = "unfinished-run"
    kind = Kind.PREMATURE_TERMINATION
    remedy = "Report a step limit as a failure, and look at why the agent needed so many steps."
    false_alarms = (
        "Agents that end on a tool which neither its name nor the prompt marks as the end."
    )

    def on_close(self, ending: Ending) -> None:
        last = self.history.last_chat
        root = self.history.root
        if ending is not Ending.FINISHED or not root or root.error or root.interruption:
            return
        if not last or not last.reply or not last.reply.tool_calls or last.interruption:
            return
        if any(finding.rule == NonAnswer.name for finding in self.run.findings):
            return  # The framework's own notice of its step limit has been reported.
        thread = next(thread for thread in self.history.threads if thread.last is last)
        pending = [call for call in thread.calls if call.step is last]
        if any(call.writes or call.is_answer or self._submits(call) for call in pending):
            return
        # The agent returned the call's arguments, as structured output, or its result.
        returned = jsontext.parse(root.output)
        if returned and any(returned in (c.arguments, jsontext.parse(c.result)) for c in pending):
            return
        model_calls = {call.step.span_id for call in thread.calls if not call.context}
        if len(model_calls) >= _MIN_MODEL_CALLS:
            message = "The run stopped while the model was still calling tools."
            self.report(last, Severity.ERROR, message, ", ".join(map(str, pending[:3])))

    def _submits(self, call: Call) -> bool:
        """Whether a call hands the work in, by its name or as the prompt dictates."""
        if call.is_answer or tool_names.ends_the_work(call.name):
            return True
        command = next(iter(Deed(call).commands), "")
        if command.partition(" ")[0] in ("submit", "finish", "exit"):
            return True
        # A dictated command that the agent has used before is a step of the work.
        earlier = self.history.calls_to[call.name][:-1]
        if " " not in command or any(command in (other.raw_arguments or "") for other in earlier):
            return False
        prompts = [
            *self.history.sources.with_origin(Origin.SYSTEM),
            *self.history.sources.with_origin(Origin.USER),
        ]
        return any(command in prompt.text for prompt in prompts)
