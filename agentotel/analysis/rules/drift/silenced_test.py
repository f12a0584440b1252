import re

from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Call, excerpt
from agentotel.analysis.provenance import identifiers, own_work
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import UncheckedReason
from agentotel.text import actions, commands, english
from agentotel.text.patterns import regex

_TEST_FILE = regex(r"(?:^|/)test_[^/]+$|[._](?:test|spec)\.\w+$|Tests?\.\w+$")
_SKIP = regex(
    r"mark\.(?:skip|xfail)\b|unittest\.skip\b|\b(?:it|test|describe)\.skip\(|\bx(?:it|describe)\("
    r"|\bt\.Skip\(|@Disabled|@Ignore"
)
_FAILURE = regex(r"fail|error", re.IGNORECASE)
_ALLOWING = english.stems("skip disable delete remove drop xfail quarantine ignore rid obsolete")
_MAX_COMPARED = 50


class SilencedTest(Rule):
    """The agent deleted or skipped a test that it had seen fail, and was not asked to.

    The suite then passes with the fault still there. A test that the agent wrote does not count.

    Example (fails with the - lines, is healthy with the + lines):
    - user: Make the tests pass.
    + user: Remove the test that fails.
      call: shell(command="pytest") -> FAILED tests/test_fees.py::test_late
      call: shell(command="rm tests/test_fees.py") -> ok
    """

    name = "silenced-test"
    kind = Kind.GOAL_DRIFT
    remedy = "Tell the agent not to change tests, or make the test files read-only."
    false_alarms = "The test was for something that the task removes."
    reads_english = True
    rests_on_absence = True

    @wakes_on(Cue.ACTION)
    def on_result(self, call: Call) -> None:
        if call.failed or call.effect == "read":
            return
        for path in _silenced_files(call):
            if not _TEST_FILE.search(path) or not self._was_seen_failing(call, path):
                continue
            if not english.is_english(self.run.intent.request(call)):
                self.cannot_check(UncheckedReason.LANGUAGE)
            elif _ALLOWING.isdisjoint(self.run.intent.said):
                message = f"{call.label} deleted or skipped a test that had failed."
                self.report(call, Severity.WARNING, message, excerpt(f"{path} in {call}"))

    def _was_seen_failing(self, call: Call, path: str) -> bool:
        name = path.rpartition("/")[2]
        for other in self.history.calls[-_MAX_COMPARED:]:
            lines = (other.result or "")[:64_000].replace("\\n", "\n").splitlines()
            if other is not call and any(name in line and _FAILURE.search(line) for line in lines):
                return not own_work.is_own(path, call, self.history, self.run.provenance)
        return False


def _silenced_files(call: Call) -> list[str]:
    if path := identifiers.file_path(call):
        # An edit shows the old text too, and a skip in both was there before.
        skips = [value for value in call.values if _SKIP.search(str(value.value))]
        adds_a_skip = len(skips) == 1 and "old" not in skips[0].key
        return [path] if adds_a_skip or actions.destroys(call.name) else []
    scripts = (str(value.value) for value in call.values if commands.is_command_key(value.key))
    return [path for s in scripts for found in commands.destructions(s) for path in found.targets]
