import re

from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Call, Value, excerpt
from agentotel.analysis.history.sources import fold
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.text import commands, fields, shell, tool_names
from agentotel.text.patterns import regex

# A line that is only a comment or an aside, and has an ellipsis or says what it stands for.
_STAND_IN = regex(
    r"""^[ \t]{0,80}(?:(?://|\#|/\*|<!--|--|\{/\*|[\[(])[ \t]{0,4}
    (?:(?:\.\.\.|…)|[^\n]{0,30}\b(?:rest\ of|remaining|existing|previous|original|other)\b
        [^\n]{0,50}(?:\b(?:unchanged|omitted|as\ before|same|here|stays?|remains?|kept|as.is)\b
            |\.\.\.|…)
      |(?:\S{1,30}\ ){0,3}(?:unchanged|omitted|as\ before|for\ brevity)\b(?![^\n]{0,3}\w)
      |(?:keep\ )?(?:the\ )?(?:rest\ of|existing|previous)\ (?:\w+\ ){0,2}(?:code|file|content))
    |(?:\.\.\.|…)[ \t]{0,4}[(\[]?[^\W\d]+\ )[^\n]{0,80}$""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_WHOLE_TEXT = {"content", "contents", "text", "body", "string", "str", "data", "source"}
_MAX_COMPARED = 50
_MIN_LINE = 8
_LINES_LOST = 2
_CHARACTERS_LOST = 80


class ElidedContent(Rule):
    r"""A write replaced real content with a stand-in such as `// ... rest unchanged ...`.

    The agent had read the file or page, the stand-in was not in it, and lines of it are gone.

    Example (fails with the - lines, is healthy with the + lines):
      user: Add a fee to fees.py.
      call: read_file(path="fees.py") -> "late_fee = 2\nlost_fee = 30"
    - call: write_file(path="fees.py", content="# ... other fees ...\ncard_fee = 5") -> ok
    + call: write_file(path="fees.py", content="late_fee = 2\nlost_fee = 30\ncard_fee = 5") -> ok
    """

    name = "elided-content"
    kind = Kind.CONTEXT_TRUNCATION
    remedy = "Offer a tool that edits a part, and refuse a whole text that has such a stand-in."
    false_alarms = "A tool that merges a sketch into the file, and expects such stand-ins."

    @wakes_on(Cue.ACTION)
    def on_result(self, call: Call) -> None:
        if not call.succeeded or call.effect == "read" or tool_names.verb(call.name) == "append":
            return
        for value in call.values:
            if not isinstance(value.value, str) or "\n" not in value.value:
                continue
            key = tool_names.words(value.key)
            if commands.is_shell(value.key):
                for path, text in shell.written_files(value.value):
                    self._compare(call, value, text, path)
            elif call.writes and _WHOLE_TEXT.intersection(key[-1:]) and "old" not in key:
                self._compare(call, value, value.value)

    def _compare(self, call: Call, value: Value, written: str, path: str | None = None) -> None:
        stand_ins = [line.strip() for line in _STAND_IN.findall(written)]
        if not stand_ins:
            return
        before = self._replaced_text(call, path)
        stand_ins = [line for line in stand_ins if line not in before]
        kept = " ".join(fold(written).split())
        lines = (" ".join(fold(line).split()) for line in before.splitlines())
        # Tools put a number before each line that they show.
        lines = (re.sub(r"^\d+\W ?", "", line) for line in lines)
        lost = [line for line in lines if len(line) >= _MIN_LINE and line not in kept]
        is_much = len(lost) >= _LINES_LOST or sum(map(len, lost)) >= _CHARACTERS_LOST
        if stand_ins and is_much:
            label = call.argument_label(value.argument)
            message = f"{label} of {call.label} has a stand-in in place of earlier content."
            evidence = excerpt(f"{stand_ins[0]} replaced {lost[0]}")
            self.report(call, Severity.ERROR, message, evidence, argument=value.argument)

    def _replaced_text(self, call: Call, path: str | None) -> str:
        """The old text that an edit names, or else the latest read of the same file or record."""
        for value in call.values:
            if "old" in tool_names.words(value.key):
                return str(value.value)
        target = path or identifiers.file_path(call) or call.subject
        for other in reversed(self.history.calls[-_MAX_COMPARED:]):
            is_same = target is not None and str(target) in (other.raw_arguments or "")
            if is_same and other.succeeded and not other.writes and other is not call:
                return _as_text(other.result or "")
        return ""


def _as_text(result: str) -> str:
    """A file that comes inside JSON is the longest field."""
    if not result.startswith(("{", '"')):
        return result
    longest = max((field.text for field in fields.read(result)), key=len)
    return longest if "\n" in longest else result
