"""What `learn` notes about good runs. It keeps names and counts, and no value."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from agentotel.analysis.engine import Analysis
from agentotel.analysis.history.calls import Call
from agentotel.analysis.history.sources import fold
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.recorded import read_again
from agentotel.model.attribution import Basis
from agentotel.model.messages import Effect
from agentotel.model.run import Run, UncheckedReason
from agentotel.model.step import StepKind
from agentotel.model.trial import TASK
from agentotel.policies import parse
from agentotel.policies.file.schema import as_list
from agentotel.policies.memory import identity
from agentotel.policies.watcher import Watcher
from agentotel.text import tool_names

_TOOL_NAME = re.compile(r"\w[\w.:/-]{0,99}", re.ASCII)
# Names that CEL can write after a dot.
_ARGUMENT_NAME = re.compile(r"(?!(?:in|true|false|null)$)[A-Za-z_]\w{0,59}", re.ASCII)
_MAX_ITEMS = 20
_STATED = (Basis.USER, Basis.TRUSTED, Basis.SYSTEM)
_PROSE = (Basis.FREE_TEXT, Basis.DOCUMENT)
_PROBE = parse("{version: 1, rules: [{name: probe, effect: write, confirmed: true}]}")


class Lookup(NamedTuple):
    tool: str
    argument: str


@dataclass(slots=True)
class Use:
    """One argument of one call."""

    run: int
    is_id: bool
    is_handle: bool
    looked_up: frozenset[Lookup]
    """The earlier calls that had the same value."""
    suppliers: list[frozenset[str]]
    """For each of its items, the tools whose results held it."""
    from_user: bool


@dataclass(slots=True)
class Tool:
    effect: Effect | None
    runs: set[int] = field(default_factory=set)
    uses: defaultdict[str, list[Use]] = field(default_factory=lambda: defaultdict(list))
    preceded_by: list[tuple[int, frozenset[str]]] = field(default_factory=list)
    """For its first call in each run, the tools that had succeeded."""
    unconfirmed: set[int] = field(default_factory=set)


@dataclass(slots=True)
class _Conversation:
    tools: set[str] = field(default_factory=set)
    values: defaultdict[str, set[Lookup]] = field(default_factory=lambda: defaultdict(set))


class Facts:
    def __init__(self) -> None:
        self.runs = 0
        self.tasks: list[int] = []
        """For each run, a hash of its task, or else of its first request."""
        self.tools: dict[str, Tool] = {}
        self.targets: defaultdict[str, set[int]] = defaultdict(set)
        """By argument that names whom or what a write reaches, the runs that have it."""
        self.from_prose: set[str] = set()
        self.most: dict[str, float] = {}
        """By budget, the most that any run spent. One that some run did not record is absent."""
        self._conversations: defaultdict[str, _Conversation] = defaultdict(_Conversation)

    def add(self, run: Run) -> None:
        analysis = read_again(run.steps, Analysis(rules=(), policy=_PROBE))
        assert isinstance(analysis.watcher, Watcher)
        # Model calls carry the earlier turns with them. Decorated tools alone do not.
        shared = None if analysis.history.chats else run.root.conversation_id
        before = self._conversations[shared] if shared else _Conversation()
        for call in analysis.history.calls:
            if call.failed or call.unknown or not _TOOL_NAME.fullmatch(call.name):
                continue
            if not call.context:
                self._note(call, before, analysis)
            before.tools.add(call.name)
            for name, values in _arguments(call):
                for value in values:
                    before.values[value].add(Lookup(call.name, name))
        for judged in analysis.watcher.judgements:
            is_broken = any(b.unknown is not UncheckedReason.CONDITION for b in judged.breaches)
            if is_broken and judged.call and judged.call.name in self.tools:
                self.tools[judged.call.name].unconfirmed.add(self.runs)
        spent = _spent(run)
        kept = self.most if self.runs else spent
        self.most = {name: max(kept[name], spent[name]) for name in kept if name in spent}
        requests = (m.text for m in analysis.history.dialogue if m.role == "user")
        self.tasks.append(hash((run.root.attributes or {}).get(TASK, next(requests, self.runs))))
        self.runs += 1

    def _note(self, call: Call, before: _Conversation, analysis: Analysis) -> None:
        tool = self.tools.setdefault(call.name, Tool(call.effect))
        if self.runs not in tool.runs:
            tool.runs.add(self.runs)
            tool.preceded_by.append((self.runs, frozenset(before.tools)))
        sources = analysis.history.sources
        provenance = analysis.provenance
        known = call.known_sources
        handles = {value.argument for value in call.values if identifiers.is_handle(value)}
        ids = {value.argument for value in call.values if identifiers.is_identifier(call, value)}
        for name, values in _arguments(call):
            is_id = name in ids or name in handles or tool_names.is_id_key(name)
            lookups = set.intersection(*(before.values.get(value, set()) for value in values))
            suppliers = [
                frozenset(
                    source.call.name
                    for source in islice(sources.holding(folded, known), _MAX_ITEMS)
                    if source.call and not source.call.failed and not source.echoes(folded)
                )
                for folded in map(fold, values)
                if is_id
            ]
            from_user = is_id and provenance.trace(values[0], known, name).basis in _STATED
            use = Use(self.runs, is_id, name in handles, frozenset(lookups), suppliers, from_user)
            tool.uses[name].append(use)
        if not call.writes:
            return
        for given in call.values:
            if identifiers.is_target(call, given) and _is_named(call, given.argument):
                self.targets[given.argument].add(self.runs)
            if provenance.trace(given.value, known, given.key).basis in _PROSE:
                self.from_prose.add(given.argument)


def _is_named(call: Call, argument: str) -> bool:
    """Whether an argument's name may go in a policy. A free-form dictionary's keys may be data."""
    schema = call.spec and call.spec.parameters
    return bool(_ARGUMENT_NAME.fullmatch(argument)) and (not schema or call.declares(argument))


def _arguments(call: Call) -> list[tuple[str, list[str]]]:
    """Returns the arguments that could be names: short texts, whole numbers, or lists of them."""
    return [
        (name, [identity(item) for item in listed])
        for name, value in (call.arguments or {}).items()
        if _is_named(call, name)
        and (listed := as_list(value)[:_MAX_ITEMS])
        and all(map(_could_name, listed))
    ]


def _could_name(value: Any) -> bool:
    return type(value) is int or (type(value) is str and 0 < len(value.strip()) <= 200)


def _spent(run: Run) -> dict[str, float]:
    steps = most = 0
    for step in run.steps:
        steps += step.is_chat or (step.kind is StepKind.TOOL and not step.internal)
        most = max(most, steps)
        if step.message_index is not None and step.reply and not step.reply.tool_calls:
            steps = 0  # Live, each turn of a transcript was a run.
    spent: dict[str, float] = {"steps": most}
    usage = run.usage
    if usage.input_tokens:
        spent["tokens"] = usage.input_tokens + (usage.output_tokens or 0)
    if usage.cost and not usage.unpriced_calls:
        spent["cost"] = usage.cost
    if run.root.message_index is None:
        spent["seconds"] = (run.root.end - run.root.start) / 1e9
    return spent
