from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import excerpt
from agentotel.analysis.rule import Rule
from agentotel.model.errors import BLOCKED
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import Ending
from agentotel.model.step import StepKind


class CrashedRun(Rule):
    """The agent ended with an exception. Being cancelled or paused is not a crash.

    Example (fails with the - lines, is healthy with the + lines):
      user: When do you open?
    - exception: KeyError
    + agent: At nine.
    """

    name = "crashed-run"
    kind = Kind.PREMATURE_TERMINATION
    remedy = "Catch tool and model errors, and return them to the model or to the user."
    false_alarms = "Agents that raise an exception of their own to end a run on purpose."
    needs_content = False

    @wakes_on(Cue.UNUSUAL_END)
    def on_close(self, ending: Ending) -> None:
        root = self.history.root
        # An MCP server returns its tool's error to the agent, whose run goes on.
        if root and root.operation == "tools/call":
            return
        if root and root.error in BLOCKED:
            return  # We ended the run ourselves, and another finding says why.
        if root and root.error and root.kind in (StepKind.AGENT, StepKind.OTHER):
            evidence = f"{root.error}: {excerpt(root.error_text or '')}".rstrip(": ")
            self.report(root, Severity.ERROR, "The run ended with an exception.", evidence)
