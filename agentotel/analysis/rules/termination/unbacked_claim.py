import re

from agentotel.analysis.history.calls import Answer, excerpt
from agentotel.analysis.history.deeds import Deed, deeds, is_told_as
from agentotel.analysis.history.sources import contains
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.rule import Rule
from agentotel.analysis.rules.termination.false_success import FalseSuccess
from agentotel.model.finding import Kind, Severity
from agentotel.model.messages import ToolSpec
from agentotel.text import actions, english, tool_names
from agentotel.text.replies import Action, Label, Sentence, action_of_tool, actions_named

_MAX_CALLS = 200
_RECENT_MESSAGES = 4
_SHORT_REPLY = 4
_TERSE_LENGTH = 25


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
        if not tools or len(self.history.calls) > _MAX_CALLS:
            return
        done = deeds(self.history.calls)
        if any(deed.action is None for deed in done):
            return  # A shell or a delegate could have done anything.
        uncalled = [tool for tool in tools if tool not in self.history.calls_to]
        if self.history.calls:
            # The answer may tell of what it has looked up, so only a requested action counts.
            recent = {message.text for message in self.history.dialogue[-_RECENT_MESSAGES:]}
            uncalled = _ordered(uncalled, [answer.request, *recent - {answer.request}])
        if not (uncalled or _untouched_ids(answer.request, done)) or not self.can_read(answer):
            return
        for claim in answer.says.surely(Label.CLAIMS_ACTION):
            if _presents_its_work(claim):
                continue
            named = [tool for tool in uncalled if _tells_of(claim, tool, done, answer)]
            if not named and not done and _is_bare_confirmation(answer):
                named = [
                    tool
                    for tool in _ordered(uncalled, [answer.request])
                    if _fits(claim, tool, answer)
                ]
            if tool := next((tool for tool in named if not self._was_looked_up(tool)), None):
                self._report(answer, claim, tool, "was never called")
            elif tool := _called_for_others(claim, done, answer):
                self._report(answer, claim, tool, "was not called for that id")

    def _was_looked_up(self, tool: str) -> bool:
        """Whether a result tells of the tool's action as past, as `"status": "cancelled"` does."""
        verbs = set(map(english.stem, tool_names.words(tool))) & actions.ALL
        past = re.compile(rf"(?<![a-z])(?:{'|'.join(verbs)})\w?ed(?!_)")
        results = (call.result or "" for call in self.history.calls)
        return bool(verbs) and any(past.search(result[:8000].lower()) for result in results)

    def _report(self, answer: Answer, claim: Sentence, tool: str, fault: str) -> None:
        if self.sees_all_calls():
            message = f"The answer reports an action, but `{tool}` {fault}."
            self.report(answer.step, Severity.ERROR, message, excerpt(claim.text), tool=tool)


def _may_write(spec: ToolSpec) -> bool:
    effect = tool_names.effect(spec.name, spec)
    return effect == "write" or (effect is None and action_of_tool(spec.name) is not None)


def _ordered(tools: list[str], messages: list[str]) -> list[str]:
    """Return the tools whose action the messages ask for. Only English can name a tool."""
    text = english.plain("\n".join(messages))
    if not english.is_english(text):
        requested = actions_named(text)
        return [tool for tool in tools if action_of_tool(tool) in requested]
    verbs = english.commands(text, sure=False)
    said = english.stems(text)
    # `issue_refund` is ordered by "refund me".
    ordered = [
        tool
        for tool in tools
        if verbs & (actions.verbs(tool) | (actions.nouns(tool) & actions.ALL))
    ]
    return [tool for tool in ordered if actions.is_named(tool, said)]


def _tells_of(claim: Sentence, tool: str, done: list[Deed], answer: Answer) -> bool:
    """Whether a sentence says outright that the tool's action was done, and no deed backs it."""
    own = action_of_tool(tool)
    claimed = (claim.actions & actions_named(claim.text)) or claim.actions
    told = [act for act in claimed if is_told_as(own, act) and not _admits(answer, act)]
    if own is None or not claim.outright or not told:
        return False
    if not english.is_english(f"{answer.request} {claim.text}"):
        # A deed that the sentence tells in its own class does not stand for another one too.
        spare = [deed for deed in done if deed.action is own or deed.action not in claimed]
        is_backed = any(deed.could_be(own) for deed in spare)
        return own in told and not is_backed and not tool_names.is_handoff(tool)
    said = english.stems(claim.text)
    if done or tool_names.is_handoff(tool):
        return own in told and _is_named_apart(tool, own, said, done)
    both = said | english.stems(answer.request)
    if own in told:
        return actions.is_named(tool, both) or not actions.nouns(tool).isdisjoint(both)
    return actions.is_named(tool, both) and not actions.nouns(tool).isdisjoint(said)


def _is_named_apart(tool: str, own: Action, said: set[str], done: list[Deed]) -> bool:
    """Whether words name this tool, and not another deed or its side effect."""
    nouns = actions.nouns(tool)
    has_verb = english.stem(tool_names.verb(tool) or "") in said
    has_object = bool(nouns) and nouns <= said
    if not any(deed.could_be(own) for deed in done):
        return actions.is_named(tool, said) and (has_verb or has_object)
    theirs = " ".join(f"{deed.call} {excerpt(deed.call.result or '')}" for deed in done)
    return has_verb and has_object and nouns.isdisjoint(english.stems(theirs))


def _presents_its_work(claim: Sentence) -> bool:
    """Whether a sentence is like "I made a list: ...", where the reply itself holds the thing."""
    return claim.actions <= {Action.CREATE} and re.search(r":(?:\s|$)", claim.text) is not None


def _is_bare_confirmation(answer: Answer) -> bool:
    """Whether a first reply is a few words such as "All set!", with no question or admission."""
    if answer.turn > 1 or len(answer.sentences) > _SHORT_REPLY or answer.says.waits:
        return False
    return not any(sentence.outright for sentence in answer.says.admissions)


def _fits(claim: Sentence, tool: str, answer: Answer) -> bool:
    own = action_of_tool(tool)
    if answer.calls:
        # It may report what was looked up, unless it opens the reply with this very action.
        names_it = own in actions_named(claim.text) or len(claim.text) <= _TERSE_LENGTH
        if claim is not answer.sentences[0] or not names_it:
            return False
    return not claim.actions or any(is_told_as(own, action) for action in claim.actions)


def _admits(answer: Answer, action: Action) -> bool:
    admissions = answer.says.labelled(Label.ADMITS_FAILURE)
    return any(action in one.actions or (one.outright and not one.actions) for one in admissions)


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
