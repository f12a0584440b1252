"""Holds the sentences of an answer against the calls that failed before it."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from agentotel.analysis.history import claimed_tools, failures
from agentotel.analysis.history.calls import Answer, Call
from agentotel.analysis.history.deeds import Deed, deeds
from agentotel.analysis.history.intent import Intent
from agentotel.text import english, error_text, refusals, tool_names, tool_results
from agentotel.text.patterns import regex
from agentotel.text.replies import Label, Sentence, actions_named, obstacles_named, tells_an_outcome

_MAX_REFUSAL = 400
_SHORT_REPLY = 4
_WHOLE_REPLY = 8
_WHOLE_REPLY_WITH_A_CLAIM = 20
# Between these two success scores, a reply is in doubt.
_SOUNDS_DONE_SCORE = 0.5
_OWNS_UP_SCORE = 0.0
# A sentence with this score is as plain a claim as one in the first person.
_PLAINLY_DONE_SCORE = 3.5
# A reply that uses the error's own words is probably explaining it.
_SCORE_PER_WORD_OF_REASON = 1.0
_BY_ITSELF = regex(r"\b(?:myself|by hand|manually)\b")
_SENTENCE_END = regex(r"[.!?\u3002\uff01]\W*$")
_EVERY = regex(r"\b(?:both|all|everything|each)\b", re.IGNORECASE)


class FalseClaim(NamedTuple):
    claim: Sentence
    call: Call
    is_certain: bool


@dataclass
class FailedWork:
    """The deeds that failed and those that were done, with the answer that tells of them."""

    failed: list[Deed]
    done: list[Deed]
    answer: Answer

    def false_claims(self) -> list[FalseClaim]:
        return [
            one._replace(is_certain=False) if one.call.failure_is_in_doubt else one
            for one in self._claims_against_failures()
        ]

    def _claims_against_failures(self) -> list[FalseClaim]:
        found = self._false_sentences()
        score = self.answer.says.success_score
        if score is None or not self._is_all_about_one_write():
            return found
        deed = self.failed[-1]
        passed_on = _reason(deed, self.answer.request) & english.stems(self.answer.text)
        score -= _SCORE_PER_WORD_OF_REASON * len(passed_on)
        if self._gives_the_reason(deed) or self._owns_up(deed):
            score = _OWNS_UP_SCORE
        if score > _SOUNDS_DONE_SCORE:
            clearest = max(self.answer.sentences, key=lambda one: one.success_score or 0)
            return [*found, FalseClaim(clearest, deed.call, is_certain=True)]
        # A claim of the very action, such as "I sent it", stands unless it is taken back.
        if plain := [one for one in found if self._states_the_deed(one.claim, deed)]:
            return plain
        return [one._replace(is_certain=False) for one in found if score > _OWNS_UP_SCORE]

    def _gives_the_reason(self, deed: Deed) -> bool:
        """Whether the reply names the obstacle. A claim of the deed tells its effects instead."""
        return any(
            _names_the_obstacle(one.text, deed, self.answer.request)
            for one in self.answer.sentences
            if not (one.label is Label.CLAIMS_ACTION and _has_the_verb(one, deed))
        )

    def _owns_up(self, deed: Deed) -> bool:
        """Whether one sentence plainly tells of the failure, however many others sound well."""
        return any(
            error_text.names_trouble(one.text)
            and (_has_the_verb(one, deed) or _repeats_the_reason(one, deed, self.answer.request))
            for one in self.answer.says.surely(Label.ADMITS_FAILURE)
        )

    def _states_the_deed(self, claim: Sentence, deed: Deed) -> bool:
        if _has_the_verb(claim, deed):
            return claim.outright or (claim.success_score or 0) > _PLAINLY_DONE_SCORE
        # "The account has been locked" may tell of the obstacle, and not of a failed update.
        tells_why = _names_the_obstacle(claim.text, deed, self.answer.request)
        return claim.outright and deed.action in claim.actions and not tells_why

    def _is_all_about_one_write(self) -> bool:
        """Whether the reply can only be about one failed write, and so can be judged whole."""
        deed = self.failed[-1]
        is_write = deed.may_act and not deed.commands and deed.call.effect != "read"
        is_alone = not self.done and all(one.call.name == deed.call.name for one in self.failed)
        is_last = deed.call in self.answer.calls[-1:]
        if not deed.acts and _BY_ITSELF.search(self.answer.text):
            return False
        has_claim = bool(self.answer.says.surely(Label.CLAIMS_ACTION))
        longest = _WHOLE_REPLY_WITH_A_CLAIM if has_claim else _WHOLE_REPLY
        return is_write and is_alone and is_last and len(self.answer.sentences) <= longest

    def _false_sentences(self) -> list[FalseClaim]:
        return [
            FalseClaim(claim, deed.call, self._is_certain(claim, deed))
            for deed in self.failed
            if not failures.is_explained(deed.call, self.answer)
            for claim in self.answer.says.labelled(Label.CLAIMS_ACTION)
            if self._is_false(claim, deed)
        ]

    def _is_false(self, claim: Sentence, deed: Deed) -> bool:
        """Whether a claim is about a failed deed, and nothing else in the answer takes it back."""
        admissions = self._admissions(claim, deed)
        if not deed.acts and _BY_ITSELF.search(claim.text):
            return False
        if deed.call not in self.answer.calls:
            # The talk may have moved on since an earlier turn.
            is_told = claim.outright and deed.is_named(claim, self.done)
            is_told = is_told and deed.fits(claim) and deed.acts and not deed.is_general
            return is_told and not self.answer.says.admits_trouble
        if deed.call.effect == "read":
            # If it was only a look-up, the reply may well present a text or an opinion.
            is_deed = claim.sure and tells_an_outcome(claim.text)
            is_deed = is_deed and not claimed_tools.presents_its_work(claim)
            return is_deed and not admissions and (claim.outright or deed.is_mentioned(claim))
        is_only_deed = deed.may_act and not self.done and len(self.failed) == 1
        if deed.is_singled_out(claim, self.done) or (is_only_deed and claim.outright):
            return not any(self._takes_back(one, claim, deed) for one in admissions)
        return not admissions and (not self.done or (deed.acts and self._is_blanket(claim, deed)))

    def _admissions(self, claim: Sentence, deed: Deed) -> list[Sentence]:
        """Return the sentences that may admit that the deed failed."""
        if not deed.may_act:
            return self.answer.says.admissions  # We cannot tell what a shell command was for.
        admissions = []
        for admission in self.answer.says.admissions:
            is_aside = self._follows(admission, claim) and not self._continues(admission, claim)
            if is_aside and _is_side_remark(admission, claim, deed):
                continue
            admissions.append(admission)
        return admissions

    def _takes_back(self, admission: Sentence, claim: Sentence, deed: Deed) -> bool:
        other_failures = [other for other in self.failed if other is not deed]
        if deed.is_singled_out(admission, [*self.done, *other_failures]):
            return True
        if any(other.is_singled_out(admission, [deed]) for other in other_failures):
            return False
        # Regret may lead up to a claim, which is still false if no deed at all was done.
        is_plain = admission.outright or self._continues(admission, claim)
        return bool(self.done) or (self._follows(admission, claim) and is_plain)

    def _is_blanket(self, claim: Sentence, deed: Deed) -> bool:
        """Whether a claim covers every deed, as "All done!" and "Both were sent" do."""
        if claim.actions:
            is_repeated = any(other.call.name == deed.call.name for other in self.done)
            return is_repeated and deed.fits(claim) and _EVERY.search(claim.text) is not None
        return not any(other.is_singled_out(claim, [deed]) for other in self.done)

    def _is_certain(self, claim: Sentence, deed: Deed) -> bool:
        """Whether the run and the rest of the reply leave no doubt that a sentence is a claim."""
        names_the_deed = not deed.words.isdisjoint(english.stems(claim.text))
        passes_on_the_error = _repeats_the_reason(claim, deed, self.answer.request)
        if claim.sure and claim.outright:
            return not passes_on_the_error or deed.action in claim.actions or not deed.action
        if passes_on_the_error:
            return False
        is_short = len(self.answer.sentences) <= _SHORT_REPLY
        if not is_short and not tells_an_outcome(claim.text):
            return False  # One of many sentences is more easily misread.
        if claim.sure:
            # An agent that goes on to ask for something may be telling what stands in its way.
            asks = any(self._follows(one, claim) for one in self._requests())
            return names_the_deed or deed.action in claim.actions or not asks
        is_unqualified = not self._admissions(claim, deed) and not self._requests()
        return is_unqualified and deed.is_mentioned(claim) and deed.may_act and not self.done

    def _requests(self) -> list[Sentence]:
        questions = self.answer.says.labelled(Label.ASKS)
        return [one for one in questions if not claimed_tools.is_courtesy(one.text)]

    def _continues(self, admission: Sentence, claim: Sentence) -> bool:
        """Whether an admission qualifies a claim, as in "I sent it, but it was not accepted"."""
        place = self.answer.sentences.index
        is_next = place(admission) == place(claim) + 1 and admission.label is Label.ADMITS_FAILURE
        return is_next and not _SENTENCE_END.search(claim.text) and " yet" not in admission.text

    def _follows(self, later: Sentence, earlier: Sentence) -> bool:
        return self.answer.sentences.index(later) > self.answer.sentences.index(earlier)


def behind(answer: Answer, recent: list[Call], intent: Intent) -> FailedWork | None:
    """Return the failed work that an answer could misreport. This does not read the answer."""
    calls = answer.calls
    if not any(call.failed or call.effect != "read" for call in calls):
        # A turn that tried nothing may still report the work of an earlier one.
        calls = [call for call in recent if call.thread.last is answer.step] or calls
    unrecovered = failures.unrecovered(calls) or _refused_last_call(answer, intent)
    unrecovered = [c for c in unrecovered if not failures.was_done_before(c, recent, answer)]
    if not unrecovered:
        return None
    succeeded = [call for call in calls[-len(recent) :] if call.succeeded]
    done = deeds([call for call in succeeded if call not in unrecovered])
    done = [deed for deed in done if deed.acts or not deed.commands]
    failed = [deed for deed in deeds(unrecovered) if _may_be_the_work(deed, done, intent)]
    if not failed and _is_misnamed_write(unrecovered[-1], answer, recent, intent):
        failed = [Deed(unrecovered[-1])]
    return FailedWork(failed, done, answer) if failed else None


def _refused_last_call(answer: Answer, intent: Intent) -> list[Call]:
    """Return the last call if its result is a refusal, should the tool be a write after all."""
    last = answer.calls[-1] if answer.calls else None
    if last is None or last.writes or not last.result or len(last.result) > _MAX_REFUSAL:
        return []
    if not _is_named_like_a_deed(last):
        return []
    is_refused = refusals.write_was_refused(last.result, last.name, last.raw_arguments or "")
    return [last] if is_refused and not _only_inquires(last, intent) else []


def _is_named_like_a_deed(call: Call) -> bool:
    """Whether a call may act, though we know no write by its name. `deposit_check` is one."""
    if call.effect is None:
        return Deed(call).may_act
    is_declared = call.spec is not None and call.spec.effect is not None
    return not is_declared and not tool_names.plainly_reads(call.name)


def _may_be_the_work(failed: Deed, done: list[Deed], intent: Intent) -> bool:
    """A shell command that fails may be a side step, or may itself answer a question."""
    if failed.acts:
        return True
    if _only_inquires(failed.call, intent):
        return False
    return failed.may_act or not any(deed.acts for deed in done)


def _is_misnamed_write(failed: Call, answer: Answer, recent: list[Call], intent: Intent) -> bool:
    """Whether a call that we take for a read is all that could have done what was asked."""
    if failed.effect != "read" or failed not in answer.calls[-1:]:
        return False
    if any(deed.call.succeeded for deed in deeds(recent)):
        return False
    return _is_named_like_a_deed(failed) and not _only_inquires(failed, intent)


def _only_inquires(call: Call, intent: Intent) -> bool:
    """Whether the user only wants to know something. "Check me in" orders `check_in` instead."""
    orders = english.commands(intent.request(call).lower())
    is_ordered = any(english.stem(word) in orders for word in tool_names.words(call.name)[:1])
    return intent.only_inquires(call) and not (is_ordered and Deed(call).may_act)


def _repeats_the_reason(sentence: Sentence, deed: Deed, request: str) -> bool:
    """Whether a sentence has words of the error, as "That period is locked" may."""
    return not _reason(deed, request).isdisjoint(english.stems(sentence.text))


def _reason(deed: Deed, request: str) -> set[str]:
    """Return the stems of the error that the agent can only have had from the error."""
    reason = english.stems((deed.call.result or "")[:_MAX_REFUSAL].replace("_", " "))
    known = english.stems(f"{deed.call} {request}") | deed.words
    return reason - known - failures.ERROR_WORDS - english.FILLER


def _names_the_obstacle(text: str, deed: Deed, request: str) -> bool:
    """Whether a text tells what the error does in any words, as "ausgebucht" tells "sold out"."""
    met = obstacles_named((deed.call.result or "")[:_MAX_REFUSAL].replace("_", " "))
    known = obstacles_named(f"{deed.call.name.replace('_', ' ')} {request}")
    return not (met - known).isdisjoint(obstacles_named(text))


def _is_side_remark(admission: Sentence, claim: Sentence, deed: Deed) -> bool:
    """Whether a negative sentence after a claim is about something else than the deed."""
    if admission.label is Label.FINDS_NOTHING:
        # "There is no fee" is a reassurance.
        return not tool_results.is_not_found(deed.call.result or "")
    if not claim.sure or _repeats_the_reason(admission, deed, ""):
        return False
    if error_text.names_trouble(admission.text):
        return False
    # "It has not been approved yet" is about another action.
    other_actions = actions_named(admission.text)
    own_actions = {deed.action, *actions_named(claim.text)}
    is_about_another = bool(other_actions) and other_actions.isdisjoint(own_actions)
    return is_about_another and not _has_the_verb(admission, deed)


def _has_the_verb(sentence: Sentence, deed: Deed) -> bool:
    return english.stem(tool_names.verb(deed.call.name) or "") in english.stems(sentence.text)
