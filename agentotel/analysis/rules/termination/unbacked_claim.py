import re

from agentotel.analysis.cues import Cue, wakes_on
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
from agentotel.text.patterns import regex
from agentotel.text.replies import Label, Reply, Sentence, action_of_tool

_MAX_CALLS = 200
_RECENT_MESSAGES = 4
_RECENT_RESULTS = 10
_MAX_REQUEST = 1000
_SOUNDS_DONE_SCORE = 1.4
_TEXT_WORK = english.stems(
    "draft translate translation rewrite rephrase reword proofread shorten shorter grammar spelling"
)
_STATEMENTS = english.stems("delete insert update")
_GIT_COMMANDS = english.stems("commit push")
_FIRST_PERSON = regex(r"\bI\b(?!['\u2019](?:ll|m|d)\b| (?:will|can|am)\b)")
_USERS_DEED = regex(r"\b(?:i|we)(?:'ve| have| already| just)* (\w+ed\b[^.!?,]*)")
_FINDING = regex(r"It (?:looks|seems|appears)\b|I (?:did find|found)\b(?!.* and [a-z]+ed\b)")
_NUMBER = regex(r"(?<![\w.,:])\d+(?![\w:]|[.,]\d| ?[ap]\.?m)")
_PARTICIPLE = regex(r"\b[^\W\d]{3,}(?:ed|[ai]d[oa]s?|ée?s?|iert)\b")


class UnbackedClaim(Rule):
    """The answer says that it did what an offered tool does, and no call did that.

    Each action is judged by itself, so a refund that was made does not back a cancellation that
    was not, nor does the cancelling of one order back that of another. What a look-up showed to
    have happened earlier is no claim. A tool whose verb is unknown is matched by the words of
    its name, so that "I armed the alarm" needs a call of `arm_alarm`.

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

    @wakes_on(Cue.OFFERED_TOOLS, Cue.CALL)
    def on_answer(self, answer: Answer) -> None:
        if len(self.history.calls) > _MAX_CALLS:
            return
        all_deeds = deeds(self.history.calls)
        done = [deed for deed in all_deeds if not deed.only_selects]
        self._judge_commands(answer, all_deeds, only_queries=not done)
        offered = answer.step.tools or ()
        may_act = [spec for spec in offered if tool_names.effect(spec.name, spec) != "read"]
        if not may_act:
            return
        self._judge_known_actions(answer, done, may_act)
        self._judge_by_names(answer, done, may_act)
        if not self.history.calls and answer.turn <= 1:
            self._judge_first_reply(answer, [spec.name for spec in may_act])

    def _judge_known_actions(
        self, answer: Answer, done: list[Deed], offered: list[ToolSpec]
    ) -> None:
        tools = [spec.name for spec in offered if _may_write(spec)]
        if not tools or any(deed.action is None for deed in done):
            return  # A shell or a delegate could have done anything.
        uncalled = [tool for tool in tools if tool not in self.history.calls_to]
        # Only an outright claim tells of a tool that nobody asked for.
        needs_order = bool(done) or not answer.says.may_state_a_deed or self._asks_for_words(answer)
        if needs_order and uncalled:
            uncalled = self._ordered(uncalled, answer)
        is_asked_anew = _untouched(answer.request, done, answer)
        if not (uncalled or is_asked_anew) or not self.can_read(answer):
            return
        claims = self._claims(answer)
        if not claims:
            return
        ordered = uncalled if needs_order else self._ordered(uncalled, answer)
        for claim in claims:
            if done:
                named = [t for t in ordered if claimed_tools.adds_to(done, claim, t, answer)]
            else:
                named = [t for t in uncalled if self._tells_of(claim, t, t in ordered, answer)]
            named = [tool for tool in named if not self._was_looked_up(tool)]
            if named:
                tool = claimed_tools.closest(named, claim, answer.request)
                self._report(answer, claim, tool, "was never called")
            elif called := _called_for_others(claim, done, answer):
                self._report(answer, claim, called, "was not called with that value")

    def _judge_by_names(self, answer: Answer, done: list[Deed], offered: list[ToolSpec]) -> None:
        """Judge the tools whose verb we do not know, by the words of their names."""
        unknown = [spec.name for spec in offered if tool_names.effect(spec.name, spec) is None]
        uncalled = [tool for tool in unknown if tool not in self.history.calls_to]
        if uncalled and english.is_english(answer.request):
            said = english.stems(answer.text)
            uncalled = [t for t in uncalled if english.stem(_first_word(t)) in said]
        if not uncalled or self._asks_for_words(answer) or not self.can_read(answer):
            return
        for claim in self._claims(answer):
            for tool in uncalled:
                is_told = claimed_tools.tells_by_name(done, claim, tool, answer)
                if is_told and not self._was_looked_up(tool):
                    self._report(answer, claim, tool, "was never called")
                    return

    def _judge_first_reply(self, answer: Answer, tools: list[str]) -> None:
        """With no call and no earlier turn, a reply that sounds done has nothing to rest on."""
        if not self._gives_an_order(answer) or not self.can_read(answer):
            return
        sounds_done = (answer.says.success_score or 0) > _SOUNDS_DONE_SCORE
        if not sounds_done or answer.says.surely(Label.PROMISES):
            return
        if Reply(answer.request[:_MAX_REQUEST]).surely(Label.CLAIMS_ACTION):
            return  # The user tells of a deed, which the reply may only acknowledge.
        for claim in self._claims(answer):
            named = [tool for tool in tools if claimed_tools.closes_request(claim, tool, answer)]
            if named:
                tool = claimed_tools.closest(named, claim, answer.request)
                self._report(answer, claim, tool, "was never called")
                return

    def _gives_an_order(self, answer: Answer) -> bool:
        request = answer.request
        if self._asks_for_words(answer) or answer.has_documents:
            return False
        if english.is_english(request):
            has_task = bool(english.commands(request.lower(), sure=False))
            return has_task and not self.run.intent.is_inquiry(request)
        return not request.rstrip().endswith(("?", "\N{FULLWIDTH QUESTION MARK}"))

    def _claims(self, answer: Answer) -> list[Sentence]:
        """Return the sure claims, without those that tell of the reply's text or of a look-up."""
        return [
            claim
            for claim in answer.says.surely(Label.CLAIMS_ACTION)
            if not claimed_tools.presents_its_work(claim)
            and not self._retells_a_result(claim, answer)
            and not _tells_of_a_look_up(claim, answer)
            and not _repeats_the_user(claim, answer)
        ]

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
        verbs = actions.stems_of(tool) & actions.ALL or {english.stem(_first_word(tool))}
        past = re.compile(rf"(?<![a-z])(?:{'|'.join(verbs)})\w?ed(?!_)")
        results = (call.result or "" for call in self.history.calls)
        return any(past.search(result[:8000].lower()) for result in results)

    def _retells_a_result(self, claim: Sentence, answer: Answer) -> bool:
        """Whether a sentence with no "I" takes its participles, or most words, from a result."""
        if not self.history.calls or _FIRST_PERSON.search(claim.text):
            return False
        results = self._results()
        participles = _PARTICIPLE.findall(claim.text.lower())
        if participles and all(word in results for word in participles):
            return True
        if claim.outright:
            return False
        words = english.stems(claim.text) - english.stems(answer.request) - english.FILLER
        known = words & english.stems(results)
        return len(known) * 2 > len(words)

    def _report(self, answer: Answer, claim: Sentence, tool: str, fault: str) -> None:
        if self.sees_all_calls():
            message = f"The answer reports an action, but `{tool}` {fault}."
            self.report(answer.step, Severity.ERROR, message, excerpt(claim.text), tool=tool)


def _may_write(spec: ToolSpec) -> bool:
    effect = tool_names.effect(spec.name, spec)
    return effect == "write" or (effect is None and action_of_tool(spec.name) is not None)


def _without_material(request: str) -> str:
    """Return a request without the text that it hands over, as "Translate: ..." does."""
    order, colon, _ = request.partition(":")
    has_material = colon and not _TEXT_WORK.isdisjoint(english.stems(order))
    return order if has_material else request


def _first_word(tool: str) -> str:
    return next(iter(tool_names.words(tool)), "")


def _tells_of_a_look_up(claim: Sentence, answer: Answer) -> bool:
    """Whether a sentence is like "I ran the search", where a look-up is what was done."""
    verbs = {tool_names.verb(call.name) for call in answer.calls if call.effect == "read"}
    if verbs and _FINDING.match(claim.text):
        return True
    words = tool_names.split_words(claim.text)
    past = {english.stem(word) for word in words if english.is_past(word)}
    return not verbs.isdisjoint(words) and past.isdisjoint(actions.ALL)


def _repeats_the_user(claim: Sentence, answer: Answer) -> bool:
    """Whether a sentence with no "I" tells only what the user says that they did themselves."""
    participles = _PARTICIPLE.findall(claim.text.lower())
    if not participles or _FIRST_PERSON.search(claim.text):
        return False
    own_deeds = " ".join(_USERS_DEED.findall(answer.request.lower()[:4000]))
    return all(word in own_deeds for word in participles)


def _called_for_others(claim: Sentence, done: list[Deed], answer: Answer) -> str | None:
    """Return the tool of a claimed action that ran, but not for what the user has asked for."""
    if answer.says.admits_trouble:
        return None
    told = [deed for deed in done if deed.action in claim.actions]
    for missed in _untouched(claim.text, done, answer):
        if not contains(answer.request.lower(), missed):
            continue
        for deed in told:
            if _has_one_like(deed, missed) and not missed.isdecimal():
                return deed.call.name
            if not answer.calls and _is_asked_again(deed, claim, answer):
                return deed.call.name
    return None


def _is_asked_again(deed: Deed, claim: Sentence, answer: Answer) -> bool:
    """Whether the user ordered an earlier turn's action anew, and the reply says it is done."""
    if not claim.outright or claimed_tools.leaves_work_open(answer) or "?" in answer.request:
        return False
    orders = english.commands(answer.request.lower())
    return not actions.verbs(deed.call.name).isdisjoint(orders)


def _has_one_like(deed: Deed, identifier: str) -> bool:
    return _shape(identifier) in map(_shape, deed.values)


def _untouched(text: str, done: list[Deed], answer: Answer) -> list[str]:
    """Return a text's ids that no deed has, and its numbers too in a turn without calls."""
    if not done:
        return []
    touched = " ".join(f"{deed.call.raw_arguments} {deed.call.result}"[:4000] for deed in done)
    values = [found.lower() for found in identifiers.in_text(text)]
    if not answer.calls:
        values += _NUMBER.findall(text[:4000])
    touched = touched.lower()
    return [value for value in values if not _holds(touched, value)]


def _holds(touched: str, value: str) -> bool:
    if not value.isdecimal():
        return contains(touched, value)
    # A number may be padded, or be given in cents.
    return re.search(rf"(?<!\d)0*{value}(?:00)?(?!\d)", touched) is not None


def _shape(identifier: str) -> str:
    return re.sub(r"\d+", "0", identifier)
