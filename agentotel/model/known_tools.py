"""Remembers which tool names are real, and which a model made up. Those are content."""

from agentotel.model.cache import Memo
from agentotel.model.step import Step

UNKNOWN_TOOL = "_unknown"
"""Stands for a name that is not known to be a tool's."""


class ToolNames:
    def __init__(self) -> None:
        # Apart, so that a flood of invented names cannot push out the real ones.
        self._real: Memo[str, bool] = Memo()
        self._invented: Memo[str, bool] = Memo()

    def note_model_call(self, step: Step) -> None:
        if step.tools is None:
            return
        for spec in step.tools:
            if spec.name not in self._real:
                self.note_real(spec.name)
        for call in step.reply.tool_calls if step.reply else ():
            if call.name not in self._real:
                self._invented.keep(call.name, True, len(call.name))

    def note_real(self, name: str) -> None:
        if name not in self._real:
            self._real.keep(name, True, len(name))

    def is_real(self, name: str) -> bool:
        return name in self._real

    def is_invented(self, name: str) -> bool:
        """Whether a model asked for a tool of this name, and none was ever offered one."""
        return name in self._invented and name not in self._real
