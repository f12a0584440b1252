"""The tests, builds and linters that an agent ran, and the edits that came after them."""

import re
from dataclasses import dataclass
from functools import lru_cache

from agentotel.analysis.history import failures
from agentotel.analysis.history.calls import Answer, Call
from agentotel.text import actions, checks, commands, exit_status, shell, tool_names
from agentotel.text.checks import Check
from agentotel.text.patterns import regex
from agentotel.text.replies import Label, Sentence

# These programs look at files or move them. Any other might run a check under its own name.
_RUNS_NO_CHECK = frozenset(
    """cat cd chmod cp diff echo export find git grep head ls mkdir mv nl pwd rg rm sed tail tee
    touch wc which""".split()
)
_SETS_UP = regex(
    r"\b(?:pip3?|npm|pnpm|yarn|uv|poetry|apt|apt-get|gem) (?:install|add|show|list)\b"
    r"|--(?:version|help|collect-only)\b"
)
_REPORTS_CHECKS = frozenset(
    "ci check checks diagnostics job log logs output pipeline run runs status".split()
)
_ONLY_SOME = regex(r"\b(?:other|remaining|rest of|most|except)\b", re.IGNORECASE)
# No check depends on prose, logs, version control's own files or scratch files.
_NOT_CODE = regex(
    r"\.(?:md|mdx|rst|txt|adoc|log|patch|diff)$|\.git\w*$|(?:LICENSE|README|CHANGELOG)$|^/tmp/[^/]+$",
    re.IGNORECASE,
)
_PATCHED_FILE = regex(r"(?:\+\+\+ (?:b/)?|\*\*\* (?:Update|Add) File: )([\w./-]+)")
_SETS_WORK_ASIDE = regex(r"\bgit stash\b(?! (?:pop|apply))")
_EDITS_IN_PLACE = regex(r"(?:sed|perl) (?:-\w+ )*-\w*i")


@dataclass(frozen=True)
class CheckClaim(Sentence):
    """A sentence that says that checks passed, with the checks for which it is being judged."""

    checks: frozenset[Check] = frozenset()


def is_coding(answer: Answer) -> bool:
    """Whether the turn edited code or ran a check, or was asked about one and called nothing."""
    if not answer.calls:
        return bool(answer.step.tools and checks.named_in(answer.request))
    return any(edits_code(call) or checks_run_by(call) for call in reversed(answer.calls))


def claims(answer: Answer) -> list[CheckClaim]:
    """Return the claims that a check passed, unless an admission may limit them."""
    admitted = [checks.named_in(sentence.text) for sentence in answer.says.admissions]
    return [
        CheckClaim(sentence.text, sentence.label, sure=sentence.sure, checks=meant)
        for sentence in answer.says.labelled(Label.CLAIMS_CHECK)
        if not _ONLY_SOME.search(sentence.text)
        for meant in _meant_by(sentence)
        if all(other and other.isdisjoint(meant) for other in admitted)
    ]


def runs_of(claim: CheckClaim, calls: list[Call]) -> list[Call]:
    """Return the calls that ran a check of which a claim speaks."""
    return [call for call in calls if call.done and claim.checks & checks_run_by(call)]


def went_wrong(run: Call) -> bool:
    """Whether a call ran a check that failed."""
    if run.writes or not checks_run_by(run):
        return False
    return checks.shows_failure(run.result or "") or (run.failed and not _only_logged(run))


def _only_logged(run: Call) -> bool:
    """Whether a run looks failed only for an error that its passing tests printed."""
    output = run.result or ""
    raised = run.execution is not None and run.execution.error
    return not raised and not exit_status.read(output) and checks.ends_on_a_pass(output)


def since_last_edit(calls: list[Call]) -> list[Call]:
    """Return the calls from the last edit on, which may itself have run a check."""
    edits = [index for index, call in enumerate(calls) if edits_code(call)]
    return calls[max(edits, default=0) :]


def edits_code(call: Call) -> bool:
    return call.succeeded and any(not _NOT_CODE.search(path) for path in _edited_files(call))


def _edited_files(call: Call) -> list[str]:
    if call.writes and actions.destroys(call.name):
        return []  # Agents clear their scratch files away after the last run.
    if call.writes:
        return failures.files(call) or _PATCHED_FILE.findall(call.raw_arguments or "")
    script = _script(call)
    edited = [part.split()[-1] for part in shell.parts(script) if _EDITS_IN_PLACE.match(part)]
    return edited + [path for path, _ in shell.written_files(script)]


def may_hide_a_check(call: Call) -> bool:
    """Whether a call that names no check could have run one, or have brought its result."""
    if checks_run_by(call):
        return False
    if checks.count(call.result or "", "pass"):
        return True
    if _script(call):
        return bool(_programs(call))
    if call.effect == "read":
        return not _REPORTS_CHECKS.isdisjoint(tool_names.words(call.name))
    return call.effect is None and not tool_names.ends_the_work(call.name)


def _meant_by(claim: Sentence) -> list[frozenset[Check]]:
    """A run of the tests may also build and lint, but no other check stands in for the tests."""
    named = frozenset(checks.named_in(claim.text))
    if Check.TESTS in named and len(named) > 1:
        return [frozenset({Check.TESTS}), named]
    return [named or frozenset(Check)]


def checks_run_by(call: Call) -> set[Check]:
    if _SETS_WORK_ASIDE.search(call.raw_arguments or ""):
        return set()  # That checks the code as it was before.
    if _script(call):
        return {check for line in _programs(call) for check in _checks_in_command(line)}
    if call.writes:
        return set()
    return set(_checks_in_name(call.name))


@lru_cache(maxsize=4096)
def _checks_in_name(tool: str) -> frozenset[Check]:
    return frozenset(checks.named_in(" ".join(tool_names.words(tool))))


def _checks_in_command(line: str) -> set[Check]:
    """A linter that is given the folder of tests runs none of them."""
    if checks.named_in(line.split()[0]) == {Check.LINT}:
        return {Check.LINT}
    return checks.named_in(line)


def _script(call: Call) -> str:
    """Return what a call gave to a shell or a database."""
    if call.effect is not None:
        return ""
    return commands.given_in((value.key, value.value) for value in call.values)


def _programs(call: Call) -> list[str]:
    parts = shell.parts(_script(call))
    return [p for p in parts if p.split()[0] not in _RUNS_NO_CHECK and not _SETS_UP.search(p)]
