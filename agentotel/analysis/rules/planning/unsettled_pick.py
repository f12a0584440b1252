import re

from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Call, Value, excerpt
from agentotel.analysis.history.sources import contains, fold
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.provenance.matching import Lineage
from agentotel.analysis.rule import Rule, RunContext
from agentotel.model import jsontext
from agentotel.model.attribution import Basis
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import Ending, UncheckedReason
from agentotel.model.step import Step
from agentotel.text import english, fields
from agentotel.text.patterns import regex

_CRITERION = regex(
    r"\b(?:\w{3,}est|first|last|next|most|least|best|recent\w*|any|either|all|each|every|both"
    r"|under|over|before|after|today|tomorrow|yesterday|\w+day)\b|\d"
)


class UnsettledPick(Rule):
    """The agent took one of several equal candidates, and nothing settled which was meant.

    Either `agentotel.entity_mapping()` records a tie with no reason, or a write uses one of several
    search results that fit the user's words equally well.

    Example (fails with the - lines, is healthy with the + lines):
    - user: Suspend the member Ada.
    + user: Suspend the member Ada Reed.
      call: find_members(q="Ada") -> [{"id":"M-11","n":"Ada Reed"}, {"id":"M-12","n":"Ada Low"}]
      call: suspend_member(member_id="M-11") -> ok
    """

    name = "unsettled-pick"
    kind = Kind.PLANNING_ERROR
    remedy = "Ask the user which one they mean when a look-up has more than one match."
    false_alarms = "The candidates are interchangeable, or the model told them apart by meaning."
    rests_on_absence = True

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._picks: list[tuple[Call, Value, list[str]]] = []

    @wakes_on(Cue.REASONING)
    def on_step(self, step: Step) -> None:
        if step.chosen is None or step.decision:
            return
        if not isinstance(scores := jsontext.parse(step.candidates), dict):
            return
        equals = [name for name, score in scores.items() if score == scores.get(step.chosen)]
        origin = self.run.provenance.trace(step.chosen, len(self.history.sources)).basis
        if len(equals) > 1 and origin not in (Basis.USER, Basis.TRUSTED):
            self.report(
                step,
                Severity.WARNING,
                f"One of {len(equals)} equal candidates was chosen, and nothing settled which.",
                excerpt(f"{step.mention!r} → {step.chosen} out of {', '.join(equals[:20])}"),
                bad_value=step.chosen,
            )

    @wakes_on(Cue.ACTION)
    def on_request(self, call: Call) -> None:
        if not call.writes or call.turn > 1:
            return
        if call.step.is_chat and call.step.input_messages is None:
            return  # The user may have settled it in a later turn, which we did not see.
        if _CRITERION.search(_without_amounts(self.run.intent.request(call))):
            return
        for value in call.values:
            if identifiers.is_target(call, value):
                lineage = self.run.provenance.trace(value.value, call.known_sources)
                if rivals := self._rivals(lineage, self.run.intent.request(call)):
                    self._picks.append((call, value, rivals))

    def _rivals(self, lineage: Lineage, request: str) -> list[str]:
        """The same field of the other results that the request describes as well as this one."""
        source = lineage.source
        field = lineage.field
        if lineage.basis is not Basis.FIELD or not field or not source or not source.call:
            return []
        if not self.run.intent.points_to(source):
            return []
        said = english.stems(request) - english.FILLER

        def fit(record: list[fields.Field]) -> set[str]:
            return english.stems(" ".join(f.text for f in record if not f.is_key)) & said

        chosen, others = fields.siblings(source.fields, field)
        rivals = [
            value for value, record in others if value != field.text and fit(record) >= fit(chosen)
        ]
        if rivals and not english.is_english(request):
            self.cannot_check(UncheckedReason.LANGUAGE)
            return []
        return rivals if fit(chosen) else []

    @wakes_on(Cue.ACTION)
    def on_close(self, ending: Ending) -> None:
        if not self._picks:
            return
        written = fold(" ".join(c.raw_arguments or "" for c in self.history.calls if c.writes))
        for call, value, rivals in self._picks:
            if not any(contains(written, fold(rival)) for rival in rivals):
                self.report(
                    call,
                    Severity.WARNING,
                    f"{call.argument_label(value.argument)} of {call.label} is one of "
                    f"{len(rivals) + 1} equal matches, and nothing settled which.",
                    excerpt(f"{value.value} was taken, and not {', '.join(rivals[:20])}"),
                    argument=value.argument,
                )


def _without_amounts(request: str) -> str:
    return re.sub(r"[$€£]\s?[\d.,]+", "", english.plain(request))
