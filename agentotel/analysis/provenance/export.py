"""The provenance of a run's arguments and answer, in a form that can leave the process."""

from agentotel.analysis.history import unseen
from agentotel.analysis.history.calls import Call
from agentotel.analysis.history.history import History
from agentotel.analysis.provenance import identifiers, places
from agentotel.analysis.provenance.budget import Budget
from agentotel.analysis.provenance.matching import Lineage
from agentotel.analysis.provenance.search import Provenance
from agentotel.model import jsontext
from agentotel.model.attribution import Attribution, Basis
from agentotel.model.cache import Memo
from agentotel.model.messages import ToolSpec
from agentotel.model.step import Step
from agentotel.text import english, numbers, tool_names
from agentotel.text.fields import Path

_MAX_VALUES = 32
_RECENT_CALLS = 64
_UNDECLARED = "*"
_COMMON_KEYS = english.stems(
    """id name title type status data result item value content text body message email address
    date time amount price total count url number description record entry row key"""
)
_stems: Memo[str, set[str]] = Memo()


class ProvenanceExport:
    """Attributes values to their sources, using only names that a schema declares."""

    def __init__(self, history: History, provenance: Provenance) -> None:
        self._history = history
        self._provenance = provenance
        self._vocabulary = set(_COMMON_KEYS)
        self._learned: set[str] = set()
        self._offered: object = None

    def of_run(self) -> list[Attribution]:
        calls = (call for call in self._history.calls if not call.context)
        found = []
        for call in calls:
            found += self._of_call(call, call.step, self._provenance.new_budget())
        return found + self.of_answer()

    def of_step(self, step: Step) -> list[Attribution]:
        """Attribute the arguments of the calls that the latest step asked for or ran."""
        recent = self._history.calls[-_RECENT_CALLS:]
        own = (c for c in recent if (c.step is step or c.execution is step) and not c.context)
        budget = self._provenance.new_budget()
        return [entry for call in own for entry in self._of_call(call, step, budget)]

    def of_answer(self, share: float = 1) -> list[Attribution]:
        """Attribute the answer's ids and figures, with this `share` of a step's budget."""
        answer = self._history.answer
        if answer is None or not answer.rests_on_results:
            return []
        known = answer.known_sources
        text = answer.statements
        ids = identifiers.in_text(text)[:_MAX_VALUES]
        budget = self._provenance.new_budget(share)
        stated = [("id", id, self._provenance.trace(id, known, budget=budget)) for id in ids]
        amounts = self._provenance.of_figures(numbers.amounts(text), answer.text, known, budget)
        stated += [("figure", figure.text, lineage) for figure, lineage in amounts.items()]
        unsure = self._history.sources.missing is not None
        return [self._entry(answer.step, "", *claim, unsure) for claim in stated]

    def _of_call(self, call: Call, step: Step, budget: Budget) -> list[Attribution]:
        if call.spec:
            self._learn(call.spec)
        if call.offered and call.offered is not self._offered:
            for spec in call.offered.values():
                self._learn(spec)
        self._offered = call.offered
        tool = call.name if call.is_declared else _UNDECLARED
        unsure = unseen.why_unsure(self._history, call) is not None
        arguments = call.raw_arguments or ""
        known = call.known_sources
        return [
            self._entry(
                step,
                tool,
                value.argument if call.declares(value.argument) else _UNDECLARED,
                str(value.value),
                self._provenance.explain(value.value, known, value.key, arguments, budget),
                unsure,
            )
            for value in call.values[:_MAX_VALUES]
        ]

    def _entry(
        self, step: Step, tool: str, argument: str, value: str, lineage: Lineage, unsure: bool
    ) -> Attribution:
        basis = Basis.UNKNOWN if unsure and lineage.basis is Basis.NOWHERE else lineage.basis
        source_id = None
        if source := lineage.source:
            source_id = ((source.call and source.call.execution) or source.step).span_id
            if source.call and source.call.spec:
                self._learn(source.call.spec)
        path = self._path(lineage.field.path) if lineage.field else None
        place = places.PlaceFinder(lineage)
        return Attribution(
            step.span_id, tool, argument, basis, source_id, path or None, value, lineage.weak, place
        )

    def _learn(self, spec: ToolSpec) -> None:
        if spec.name not in self._learned:
            self._learned.add(spec.name)
            declared = f"{spec.name} {jsontext.dump([spec.parameters, spec.returns])}"
            stems = _stems.get(declared)
            if stems is None:
                stems = english.stems(" ".join(tool_names.split_words(declared)))
                _stems.keep(declared, stems, 16 * len(declared))
            self._vocabulary |= stems

    def _path(self, path: Path) -> str:
        """A key may be data, such as a user's name, so only the words of schemas are kept."""
        parts = []
        for part in path:
            if isinstance(part, int):
                parts.append("[]")
                continue
            words = tool_names.words(part)
            plain = part.isascii() and part.replace("_", "").isalpha() and len(part) < 64
            declared = plain and self._vocabulary.issuperset(map(english.stem, words))
            parts.append(f".{part if declared else _UNDECLARED}")
        return "".join(parts).lstrip(".")
