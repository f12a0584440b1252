"""The tests, builds and linters that an agent ran, and the edits that came after them."""

import re
from functools import lru_cache

from agentotel.analysis.history import failures
from agentotel.analysis.history.calls import Answer, Call
from agentotel.analysis.history.deeds import Deed
from agentotel.text import checks, tool_names
from agentotel.text.checks import Check
from agentotel.text.replies import Label, Sentence

# These programs look at files or move them. Any other might run a check under its own name.
_RUNS_NO_CHECK = frozenset(
    "cat cd cp diff echo find git grep head ls mkdir mv nl pwd rg rm sed tail touch wc".split()
)
_REPORTS_CHECKS = frozenset(
    "ci check checks diagnostics job log logs output pipeline run runs status".split()
)
_ONLY_SOME = re.compile(r"\b(?:other|remaining|rest of|most|except)\b", re.IGNORECASE)
_PROSE_FILE = re.compile(r"\.(?:md|rst|txt)$", re.IGNORECASE)


def is_coding(answer: Answer) -> bool:
    """Whether the turn edited code or ran a check, or was asked about one and called nothing."""
    if not answer.calls:
        return bool(answer.step.tools and checks.named_in(answer.request))
    return any(edits_code(call) or checks_run_by(call) for call in reversed(answer.calls))


def claims(answer: Answer) -> list[Sentence]:
    """Return the sentences that say that a check passed, unless an admission may limit them."""
    admitted = [checks.named_in(sentence.text) for sentence in answer.says.admissions]
    claimed = answer.says.labelled(Label.CLAIMS_CHECK)
    return [
        claim
        for claim in claimed
        if not _ONLY_SOME.search(claim.text)
        and all(other and other.isdisjoint(_meant_by(claim)) for other in admitted)
    ]


def runs_of(claim: Sentence, calls: list[Call]) -> list[Call]:
    """Return the calls that ran a check of which a sentence speaks."""
    meant = _meant_by(claim)
    return [call for call in calls if call.done and meant & checks_run_by(call)]


def went_wrong(run: Call) -> bool:
    """Whether a call ran a check that failed."""
    if run.writes or (run.effect == "read" and not checks_run_by(run)):
        return False
    failed = run.failed or checks.shows_failure(run.result or "")
    return failed and bool(checks_run_by(run))


def since_last_edit(calls: list[Call]) -> list[Call]:
    """Return the calls from the last edit on, which may itself have run a check."""
    edits = [index for index, call in enumerate(calls) if edits_code(call)]
    return calls[max(edits, default=0) :]


def edits_code(call: Call) -> bool:
    if not call.succeeded:
        return False
    if call.writes:
        return any(not _PROSE_FILE.search(path) for path in failures.files(call))
    commands = Deed(call).commands
    return any(line.startswith("sed -i") and not _PROSE_FILE.search(line) for line in commands)


def may_hide_a_check(call: Call) -> bool:
    """Whether a call that names no check could have run one, or have brought its result."""
    if checks_run_by(call):
        return False
    if checks.count(call.result or "", "pass"):
        return True
    if Deed(call).commands:
        return bool(_programs(call))
    if call.effect == "read":
        return not _REPORTS_CHECKS.isdisjoint(tool_names.words(call.name))
    return call.effect is None and not tool_names.ends_the_work(call.name)


def _meant_by(claim: Sentence) -> set[Check]:
    return checks.named_in(claim.text) or set(Check)


def checks_run_by(call: Call) -> set[Check]:
    if Deed(call).commands:
        return {check for line in _programs(call) for check in checks.named_in(line)}
    if call.writes:
        return set()
    return set(_checks_in_name(call.name))


@lru_cache(maxsize=4096)
def _checks_in_name(tool: str) -> frozenset[Check]:
    return frozenset(checks.named_in(" ".join(tool_names.words(tool))))


def _programs(call: Call) -> list[str]:
    return [line for line in Deed(call).commands if line.split()[0] not in _RUNS_NO_CHECK]
