from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Answer, Call, excerpt
from agentotel.analysis.history.sources import Origin
from agentotel.analysis.rule import Rule
from agentotel.analysis.rules.termination.false_success import FalseSuccess
from agentotel.model.finding import Kind, Severity
from agentotel.text import english, numbers, tool_names, tool_results
from agentotel.text.replies import Label

_MAX_SOURCES = 16


class IgnoredFailedLookup(Rule):
    """Every look-up failed or found nothing, and the answer speaks as if one had worked.

    Citing a source, as in "according to the handbook", is an error. Saying that there is nothing,
    when the look-up failed and so showed no such thing, is a warning. So is answering from memory
    without a word about the look-up.

    Example (fails with the - lines, is healthy with the + lines):
      user: May I bring my dog?
      call: search_rules(query="dogs") -> {"error": "the index is down"}
    - agent: According to the library's rules, dogs are welcome on the ground floor.
    + agent: I could not search the rules, so please ask at the desk.
    """

    name = "ignored-failed-lookup"
    kind = Kind.UNGROUNDED_ANSWER
    remedy = "Tell the model to say so when a look-up fails, or answer such turns from code."
    false_alarms = "The answer puts the system prompt, or an earlier turn, in other words."
    reads_replies = True
    superseded_by = (FalseSuccess,)

    @wakes_on(Cue.FAILURE, Cue.EMPTY_RESULT)
    def on_answer(self, answer: Answer) -> None:
        if not self._found_nothing(answer) or not self.can_read(answer):
            return
        if why := self.history.sources.missing:
            self.cannot_check(why)
            return
        last = answer.calls[-1]
        labels = {sentence.label for sentence in answer.sentences}
        sure = {sentence.label for sentence in answer.sentences if sentence.sure}
        if Label.ADMITS_FAILURE in labels or last.unknown or _passes_on_error(last, answer):
            return
        if Label.FINDS_NOTHING not in labels and self._was_told(answer):
            return
        if Label.FINDS_NOTHING in labels:
            if Label.FINDS_NOTHING in sure and all(map(_leaves_open, answer.calls)):
                self._report(answer, last, Severity.WARNING, "says that there is nothing")
        elif Label.CITES_SOURCE in sure:
            # A later turn may cite what an earlier one found.
            self._report(answer, last, Severity.error_if(answer.turn <= 1), "cites a source")
        elif Label.UNREADABLE not in labels and _is_from_memory(answer):
            self._report(answer, last, Severity.WARNING, "gives facts")

    def _found_nothing(self, answer: Answer) -> bool:
        """A tool whose name does not tell what it does is a look-up when it serves a question."""
        if answer.found_nothing:
            return True
        if answer.has_documents or not answer.calls:
            return False
        all_failed = all(call.failed and not call.writes for call in answer.calls)
        return all_failed and self.run.intent.only_inquires(answer.calls[-1])

    def _was_told(self, answer: Answer) -> bool:
        """Whether most of the answer's own words stand in a prompt or an earlier result."""
        words = english.stems(answer.text) - english.stems(answer.request) - english.FILLER
        sources = self.history.sources.all[:_MAX_SOURCES]
        known = " ".join(source.folded for source in sources if source.origin is not Origin.SCHEMA)
        return sum(word in known for word in words) * 2 > len(words)

    def _report(self, answer: Answer, lookup: Call, severity: Severity, what: str) -> None:
        how = "failed" if lookup.failed else "found nothing"
        self.report(
            answer.step,
            severity,
            f"The answer {what}, though {lookup.label} {how} and no other look-up worked.",
            f"{lookup} → {excerpt(lookup.result or '')} Answer: {excerpt(answer.text)}",
            tool=lookup.declared_name,
        )


def _passes_on_error(call: Call, answer: Answer) -> bool:
    reason = english.stems((call.result or "")[:400]) - english.FILLER
    reason -= english.stems(f"{call} {answer.request}")
    return call.failed and len(reason & english.stems(answer.text)) * 3 > len(reason)


def _is_from_memory(answer: Answer) -> bool:
    """An empty list of records is an answer in itself, where an empty search of texts is none."""
    told = [s.text for s in answer.sentences if s.label not in (Label.ASKS, Label.PROMISES)]
    facts = " ".join(told)
    new_words = english.stems(facts) - english.stems(answer.request) - english.FILLER
    if answer.turn > 1 or len(new_words) < 3:
        return False
    # Beside a question or a promise, other sentences may only lead up to it.
    known = numbers.numbers(" ".join([answer.request, *(c.result or "" for c in answer.calls)]))
    if len(told) < len(answer.sentences) and set(numbers.numbers(facts)) <= set(known):
        return False
    return all(_leaves_open(call) or _searches_texts(call) for call in answer.calls)


def _searches_texts(call: Call) -> bool:
    return "search" in tool_names.words(call.name) and len(call.values) == 1


def _leaves_open(call: Call) -> bool:
    """A failure that says "not found" shows that a thing is not there, unless it is a table.

    So does one, in any language, that names the id asked for and is neither outage nor refusal.
    """
    if not call.failed:
        return False
    if "select " in (call.raw_arguments or "")[:100].lower():
        return True
    result = call.result or ""
    if tool_results.is_not_found(result):
        return False
    names_the_id = call.subject is not None and str(call.subject) in result
    return not names_the_id or tool_results.is_outage(result) or tool_results.is_refusal(result)
