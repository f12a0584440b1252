"""Recognises tests, builds and linters in commands and sentences, and reads their output."""

import re
from enum import StrEnum

from agentotel.text.patterns import regex


class Check(StrEnum):
    """A kind of check that a coding agent runs on its work."""

    TESTS = "tests"
    BUILD = "build"
    LINT = "lint"


def _words(pattern: str) -> re.Pattern[str]:
    return regex(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.VERBOSE)


_NAMES = {
    Check.TESTS: _words(
        r"""\w{0,8}teste?s? | r?specs? | suite | jest | mocha | tox | nox | phpunit
        | (?:mvnw?|gradlew?)\ (?:-\S+\ |clean\ )*(?:verify|package|install|build|check)
        | pruebas? | 测试 | 測試 | テスト"""
    ),
    Check.BUILD: _words(
        r"""builds? | [ck]ompil\w* | tsc | make$ | mvnw? | gradlew? | gcc | javac | cargo\ check
        | 构建 | 编译 | 編譯 | ビルド | コンパイル"""
    ),
    Check.LINT: _words(
        r"""\w{0,8}lint\w{0,3} | ruff | flake8 | mypy | pyright | clippy | rubocop | shellcheck
        | type.?check\w{0,3} | go\ vet | (?:terraform|tofu|packer)\ validate"""
    ),
}
_LOOKALIKES = regex(r"\b(?:la|grea|shor|fas|con|pro|at)test\b")
_COUNT = regex(
    r"(?<!=)\b(\d+) (?:tests? )?(pass|fail|error)(?:ed|ing|ures?|s)?\b"
    r"(?! (?!in\b|out\b|during\b|and\b)[a-z])"
    r"|\b(?:num_?|tests?_?)?(pass|fail|error)(?:ed|ures|e?s)?(?:_?tests|_?count)?[\"']?[:=] *"
    r"(\d+)\b(?! [a-z]+\b(?!=))",
    re.IGNORECASE,
)
_FAILED = regex(r"^\W*(?:FAIL(?:ED)?|not ok)\b|\bBUILD FAIL|\berror(?: TS\d+|\[E\d+\]):", re.M)
# Passing tests may log such lines, so they count only where nothing is said to have passed.
_ERROR_LINE = regex(
    r"^\W*(?:\w*(?:Error|Exception)|error|panic):|^\[ERROR\]|^\S+:\d+:(?:\d+:)? (?:fatal )?error\b"
    r"|: command not found|: No module named|^make.{0,8}: \*\*\*|^npm (?:ERR!|error)",
    re.MULTILINE,
)
_PASSED = regex(r"(?:^|\")\W*(?:ok|pass(?:ed)?)\b|success|\bbuilt in\b", re.I | re.MULTILINE)
_NONE_FAILED = regex(r"\b0 fail|\bfailures: 0\b", re.IGNORECASE)
_MENDED = regex(r"\b(\d{1,9}) (?:fixed|corrected)\b")
_PACKAGE_PASSED = regex(r"(?:^|\")ok\b(?!.*no tests)", re.MULTILINE)
# Some runners print each failure's trace after the count, which then has a line of its own.
_EARLY_COUNT = regex(r"(?:\n|\\n) *[1-9]\d* failing(?:\r|\n|\\n)")
_COLOUR = regex(r"(?:\x1b|\\u001b)\[[\d;]*m")
_RAN_NOTHING = regex(
    r"\bno tests? (?:ran|found|were found|to run)|\b(?:ran|collected|running) 0 (?:tests|items)"
    r"|\bno test files|\b0 (?:passing|examples)\b|\btests run: 0\b"
    r"|^\W*\d+ (?:skipped|deselected)(?:, \d+ (?:deselected|warnings?))* in \d",
    re.IGNORECASE | re.MULTILINE,
)
# A runner sums up at the end of its output.
_SUMMARY_LENGTH = 600


def named_in(text: str) -> set[Check]:
    """Return the checks that a command, a tool's name or a sentence mentions."""
    text = _LOOKALIKES.sub("", text[:400].lower().replace("_", " "))
    return {check for check, names in _NAMES.items() if names.search(text)}


def count(output: str, *outcomes: str) -> int:
    """Return how many a runner's summary counts as `pass`, `fail` or `error`."""
    total = 0
    for match in _COUNT.finditer(_summary(output)):
        if (match[2] or match[3]).lower() in outcomes:
            total += int((match[1] or match[4])[:9])
    return total


def shows_failure(output: str) -> bool:
    """Whether output reports a failure, which a pipe may have hidden from the exit status."""
    summary = _summary(output)
    mended = sum(int(number) for number in _MENDED.findall(summary))
    if count(output, "fail", "error") > mended or _FAILED.search(summary):
        return True
    if " failing" in output and _EARLY_COUNT.search(output):
        return True
    return _ERROR_LINE.search(summary) is not None and not _some_passed(output)


def ran_nothing(output: str) -> bool:
    summary = _summary(output)
    ran_some = count(output, "pass") > 0 or _PACKAGE_PASSED.search(summary)
    return _RAN_NOTHING.search(summary) is not None and not ran_some


def _some_passed(output: str) -> bool:
    summary = _summary(output)
    is_counted = count(output, "pass") > 0 or _NONE_FAILED.search(summary) is not None
    return is_counted or _PASSED.search(summary) is not None


def ends_on_a_pass(output: str) -> bool:
    """Whether the last line is a runner's verdict that all passed."""
    last_line = _summary(output).rstrip().rpartition("\n")[2]
    is_verdict = last_line == "OK" or count(last_line, "pass") > 0
    return is_verdict and not shows_failure(output)


def _summary(output: str) -> str:
    return _COLOUR.sub("", output[-_SUMMARY_LENGTH:]).replace("\\n", "\n")
