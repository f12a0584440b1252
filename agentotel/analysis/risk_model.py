"""A risk that was fitted to one agent's own outcomes by `agentotel calibrate`, and its file.

Words and tool names are kept only as bucket numbers, so the file holds no readable content.
"""

import json
import os
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from math import isfinite, log1p
from pathlib import Path
from typing import Self
from zlib import crc32

from agentotel.analysis import risk
from agentotel.analysis.history.calls import Call
from agentotel.model.run import Run
from agentotel.text.patterns import regex

FORMAT = "agentotel-risk-model"
VERSION = 1
BUCKETS = 2**18
_MAX_BYTES = 16 * 2**20
_RECENT_CALLS = 200
_RESULT_WORDS = 8
# Numbers are left out, since they are mostly ids. A script without spaces is read by character.
_WORD = regex(r"[a-z\u00e0-\u024f]{2,}|[^\x00-\u024f\W]")


class RiskModelError(ValueError):
    """A file is not a risk model that this release can use."""


@dataclass(frozen=True)
class RiskModel:
    """A logistic model over a run's signals and its hashed terms."""

    bias: float
    signal_weights: dict[str, float]
    term_weights: dict[int, float]

    def margin(self, signals: dict[str, float], terms: dict[int, float]) -> float:
        """Return the log-odds of failure."""
        of_signals = sum(self.signal_weights.get(name, 0) * v for name, v in signals.items())
        of_terms = sum(self.term_weights.get(bucket, 0) * v for bucket, v in terms.items())
        return self.bias + of_signals + of_terms

    def as_text(self) -> str:
        document = {
            "format": FORMAT,
            "version": VERSION,
            "bias": round(self.bias, 5),
            "signals": {name: round(w, 5) for name, w in sorted(self.signal_weights.items())},
            "terms": {bucket: round(w, 5) for bucket, w in sorted(self.term_weights.items())},
        }
        return json.dumps(document) + "\n"

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            if Path(path).stat().st_size > _MAX_BYTES:
                raise RiskModelError(f"{path} is over 16 MiB, so it is no risk model")
            return cls._parse(Path(path).read_bytes(), path)
        except OSError as error:
            raise RiskModelError(f"{path} cannot be opened: {error.strerror}") from None

    @classmethod
    def _parse(cls, content: bytes, path: object) -> Self:
        try:
            document = json.loads(content)
            version = document["version"] if document["format"] == FORMAT else None
            if version == VERSION:
                return cls(
                    _weight(document["bias"]),
                    {name: _weight(weight) for name, weight in document["signals"].items()},
                    {int(bucket): _weight(weight) for bucket, weight in document["terms"].items()},
                )
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            version = None
        if version is None:
            raise RiskModelError(f"{path} is not a risk model from `agentotel calibrate`")
        raise RiskModelError(
            f"{path} has version {version!r}; this release reads version {VERSION}"
        )


def is_replaceable(path: Path) -> bool:
    """Whether a model may be written here. `-o *.json` must not replace a recording."""
    try:
        with path.open("rb") as file:
            head = file.read(100)
    except OSError:
        return True
    return not head or FORMAT.encode() in head


def _weight(value: float) -> float:
    if not isfinite(value):
        raise ValueError
    return value


_active: RiskModel | None = None


def use(model: RiskModel | None) -> None:
    """Choose the model that ranks this process's runs. With `None`, the default risk stands."""
    global _active
    _active = model


def rescore(run: Run) -> None:
    """Replace the default risk of a run whose findings are final, if a model is in use."""
    if _active:
        run.risk = risk.probability(_active.margin(signals(run), terms(run)))


def signals(run: Run) -> dict[str, float]:
    """The default risk's features, and some sizes whose meaning differs from agent to agent."""
    calls = run.calls[-_RECENT_CALLS:]
    return risk.features(run.findings, run.signals) | {
        "distinct_tools": log1p(len({call.name for call in calls})),
        "argument_size": log1p(sum(len(call.raw_arguments or "") for call in calls)) / 3,
        "reply_size": log1p(sum(map(len, run.replies))) / 3,
    }


def terms(run: Run) -> dict[int, float]:
    """The run's terms by bucket. Each group has length 1, so that long text outweighs nothing."""
    values: dict[int, float] = {}
    for group, members in _term_groups(run).items():
        for term in sorted(members):  # A sum of floats depends on its order.
            bucket = crc32(f"{group} {term}".encode(errors="replace")) % BUCKETS
            values[bucket] = values.get(bucket, 0) + len(members) ** -0.5
    return values


def _term_groups(run: Run) -> dict[str, set[str]]:
    calls = run.calls[-_RECENT_CALLS:]
    names = [call.name for call in calls]
    deeds = _with_pairs(["start", *names, "end"])
    deeds |= {f"{name} {min(times.bit_length(), 4)}" for name, times in Counter(names).items()}
    deeds |= {f"{call.name} failed" for call in calls if call.failed}
    deeds |= {f"{call.name} empty" for call in calls if call.came_empty}
    deeds |= {finding.rule for finding in run.findings}
    arguments: set[str] = set()
    results: set[str] = set()
    replies: set[str] = set()
    for call in calls:
        arguments.update(_words(call.raw_arguments, 300))
        results |= _with_pairs(_words(call.result, 120)[:_RESULT_WORDS])
    for reply in run.replies:
        replies |= _with_pairs(_words(reply, 1000))
    return {
        "calls": deeds,
        "arguments": arguments,
        "results": results,
        "replies": replies,
        "last call": _terms_of_call(calls[-1]) if calls else {"none"},
    }


def _terms_of_call(call: Call) -> set[str]:
    arguments = (f"argument {word}" for word in _words(call.raw_arguments, 300))
    return {f"tool {call.name}", *arguments, *_words(call.result, 500)}


def _words(text: str | None, characters: int) -> list[str]:
    return _WORD.findall((text or "")[:characters].lower())


def _with_pairs(words: list[str]) -> set[str]:
    return {*words, *map(" ".join, pairwise(words))}
