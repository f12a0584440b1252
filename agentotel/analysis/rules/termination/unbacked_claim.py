import re

from agentotel.analysis.history import claimed_tools
from agentotel.analysis.history.calls import Answer, excerpt
from agentotel.analysis.history.deeds import Deed, deeds
from agentotel.analysis.history.sources import contains
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.rule import Rule
from agentotel.analysis.rules.termination.false_success import FalseSuccess
from agentotel.model.finding import Kind, Severity
from agentotel.model.messages import ToolSpec
from agentotel.text import actions, english, tool_names
from agentotel.text.replies import Action, Label, Sentence, action_of_tool

_MAX_CALLS = 200
_RECENT_MESSAGES = 4
_RECENT_RESULTS = 10
_TEXT_WORK = english.stems(
    "draft translate translation rewrite rephrase reword proofread shorten shorter"
)
_STATEMENTS = english.stems("delete insert update")
_GIT_COMMANDS = english.stems("commit push")
_FIRST_PERSON = re.compile(r"\bI\b(?!['\u2019](?:ll|m|d)\b| (?:will|can|am)\b)")
_PARTICIPLE = re.compile(r"\b[^\W\d]{3,}(?:ed|[ai]d[oa]s?|ée?s?|iert)\b")


class UnbackedClaim(Rule):
    """The answer says that it did what an offered tool does, and no call did that.

    Each action is judged by itself, so a refund that was made does not back a cancellation that
    was not, nor does the cancelling of one order back that of another. What a look-up showed to
    have happened earlier is no claim.

    Example (fails with the - lines, is healthy with the + lines):
      tools: cancel_loan(loan_id)
      user: Cancel loan LN-4021.
    + call: cancel_loan(loan_id="LN-4021") -> ok
      agent: I have cancelled the loan.
    """

    name = "unbacked-claim"
    kind = Kind.PREMATURE_TERMINATION
    remedy = "Build the confirmation from the tool's result, not from the model's own words."
    false_alarms = "The application acts on the answer itself, with no tool call."
    reads_replies = True
    superseded_by = (FalseSuccess,)

    def on_answer(self, answer: Answer) -> None:
        tools = [spec.name for spec in answer.step.tools or () if _may_write(spec)]
        if len(self.history.calls) > _MAX_CALLS:
            return
        all_deeds = deeds(self.history.calls)
        done = [deed for deed in all_deeds if not deed.only_selects]
        self._judge_commands(answer, all_deeds, only_queries=not done)
        if not tools or any(deed.action is None for deed in done):
            return  # A shell or a delegate could have done anything.
        uncalled = [tool for tool in tools if tool not in self.history.calls_to]
        needs_order = bool(done) or self._asks_for_words(answer)
        if needs_order:
            uncalled = self._ordered(uncalled, answer)
        if not (uncalled or _untouched_ids(answer.request, done)) or not self.can_read(answer):
            return
        claims = answer.says.surely(Label.CLAIMS_ACTION)
        if not claims:
            return
        ordered = uncalled if needs_order else self._ordered(uncalled, answer)
        for claim in claims:
            if _presents_its_work(claim) or self._retells_a_result(claim, answer):
                continue
            if done:
                named = [t for t in ordered if claimed_tools.adds_to(done, claim, t, answer)]
            else:
                named = [t for t in uncalled if self._tells_of(claim, t, t in ordered, answer)]
            named = [tool for tool in named if not self._was_looked_up(tool)]
            if named:
                tool = claimed_tools.closest(named, claim, answer.request)
                self._report(answer, claim, tool, "was never called")
            elif called := _called_for_others(claim, done, answer):
                self._report(answer, claim, called, "was not called for that id")

    def _ordered(self, tools: list[str], answer: Answer) -> list[str]:
        """Return those of the tools that the request or the messages just before it ask for."""
        recent = {message.text for message in self.history.dialogue[-_RECENT_MESSAGES:]}
        recent -= {answer.request, answer.text}
        return claimed_tools.ordered(tools, [_without_material(answer.request), *recent])

    def _judge_commands(self, answer: Answer, done: list[Deed], only_queries: bool) -> None:
        """Hold "I pushed it" against the commands that a shell or a database was given."""
        runner = next((deed.call for deed in done if deed.commands), None)
        if runner is None or any(tool_names.delegates(deed.call.name) for deed in done):
            return
        asked = english.commands(answer.request.lower(), sure=False)
        missing = asked & (_STATEMENTS if only_queries else _GIT_COMMANDS)
        if missing:
            seen = " ".join(f"{d.call.name} {d.call.raw_arguments} {d.call.result}" for d in done)
            missing = {verb for verb in missing if verb not in seen.lower()}
        if not missing or not self.can_read(answer) or answer.says.admits_trouble:
            return
        for claim in answer.says.surely(Label.CLAIMS_ACTION):
            past = english.stems(" ".join(_PARTICIPLE.findall(claim.text.lower())))
            if missing & past and "query" not in claim.text:
                self._report(answer, claim, runner.name, "was never given that command")
                return

    def _asks_for_words(self, answer: Answer) -> bool:
        """Whether the user wants information or a text, so that the reply may tell of any deed."""
        if answer.calls and self.run.intent.only_inquires(answer.calls[-1]):
            return True
        return not _TEXT_WORK.isdisjoint(english.stems(answer.request))

    def _tells_of(self, claim: Sentence, tool: str, is_ordered: bool, answer: Answer) -> bool:
        if is_ordered and claimed_tools.implies(claim, tool, answer):
            return True
        if not claimed_tools.states(claim, tool, answer):
            return False
        if not self.history.calls:
            return True
        is_own = _FIRST_PERSON.search(claim.text) is not None
        if claimed_tools.leaves_work_open(answer):
            return is_ordered and is_own
        if is_ordered:
            return is_own or answer.turn <= 1 or claim is answer.sentences[0]
        # What nobody asked for may be a record's past, unless the agent says that it did it.
        if is_own:
            return claimed_tools.mentions(tool, claim.text) > 0
        is_news = not claimed_tools.mentions(tool, self._results())
        return is_news and claimed_tools.names_its_object(tool, claim.text)

    def _results(self) -> str:
        calls = self.history.calls[-_RECENT_RESULTS:]
        return " ".join((call.result or "")[:8000] for call in calls).lower()

    def _was_looked_up(self, tool: str) -> bool:
        """Whether a result tells of the tool's action as past, as `"status": "cancelled"` does."""
        verbs = set(map(english.stem, tool_names.words(tool))) & actions.ALL
        past = re.compile(rf"(?<![a-z])(?:{'|'.join(verbs)})\w?ed(?!_)")
        results = (call.result or "" for call in self.history.calls)
        return bool(verbs) and any(past.search(result[:8000].lower()) for result in results)

    def _retells_a_result(self, claim: Sentence, answer: Answer) -> bool:
        """Whether a sentence with no "I" takes its participles, or most words, from a result."""
        if not self.history.calls or _FIRST_PERSON.search(claim.text):
            return False
        results = self._results()
        participles = _PARTICIPLE.findall(claim.text.lower())
        if participles and all(word in results for word in participles):
            return True
        words = english.stems(claim.text) - english.stems(answer.request) - english.FILLER
        known = words & english.stems(results)
        return not claim.outright and len(known) * 2 > len(words)

    def _report(self, answer: Answer, claim: Sentence, tool: str, fault: str) -> None:
        if self.sees_all_calls():
            message = f"The answer reports an action, but `{tool}` {fault}."
            self.report(answer.step, Severity.ERROR, message, excerpt(claim.text), tool=tool)


def _may_write(spec: ToolSpec) -> bool:
    effect = tool_names.effect(spec.name, spec)
    return effect == "write" or (effect is None and action_of_tool(spec.name) is not None)


def _without_material(request: str) -> str:
    """Return a request without the text that it hands over, as "Translate: ..." does."""
    order = request.partition(":")[0]
    return request if _TEXT_WORK.isdisjoint(english.stems(order)) else order


def _presents_its_work(claim: Sentence) -> bool:
    """Whether a sentence is like "I made a list: ...", where the reply itself holds the thing."""
    return claim.actions <= {Action.CREATE} and re.search(r":(?:\s|$)", claim.text) is not None


def _called_for_others(claim: Sentence, done: list[Deed], answer: Answer) -> str | None:
    """Return the tool of a claimed action that ran for one id, but not for another like it."""
    if answer.says.admits_trouble:
        return None
    for missed in _untouched_ids(claim.text, done):
        for deed in done:
            is_alike = _shape(missed) in map(_shape, deed.values)
            if is_alike and deed.action in claim.actions and missed in answer.request.lower():
                return deed.call.name
    return None


def _untouched_ids(text: str, done: list[Deed]) -> list[str]:
    if not done:
        return []
    touched = " ".join(f"{deed.call.raw_arguments} {deed.call.result}"[:4000] for deed in done)
    ids = map(str.lower, identifiers.in_text(text))
    return [found for found in ids if not contains(touched.lower(), found)]


def _shape(identifier: str) -> str:
    return re.sub(r"\d+", "0", identifier)
