from datetime import date, timedelta

from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history import unseen
from agentotel.analysis.history.calls import Call, Value
from agentotel.analysis.history.sources import Origin
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import UncheckedReason
from agentotel.text import english, tool_names
from agentotel.text.patterns import regex

_DATE = regex(r"(?<!\d)(20\d\d)-\d\d-\d\d")
_TODAY = regex(r"\b(?:today|current date|date is|now is)\b[^\n]{0,40}?(?<!\d)(20\d\d)\b")
_ABOUT_THE_PAST = regex(r"\b(?:ago|last|previous|past|back|since|was|were|had|old|born)\b")
_OLDEST = timedelta(days=180)


class WrongYear(Rule):
    """A write has a date in a past year that nobody mentioned.

    Models fall back on the years that they were trained in. The system prompt or trusted context
    must give today's date, and the request must not speak of the past.

    Example (fails with the - lines, is healthy with the + lines):
      system: Today is 2031-03-12.
      user: Reserve a desk for 9 May.
    - call: reserve_desk(day="2024-05-09") -> ok
    + call: reserve_desk(day="2031-05-09") -> ok
    """

    name = "wrong-year"
    kind = Kind.TOOL_HALLUCINATION
    remedy = "Have the tool refuse dates in the past, and state today's date near the request."
    false_alarms = "A date in an earlier year that the agent rightly worked out."
    reads_english = True
    rests_on_absence = True

    @wakes_on(Cue.ACTION)
    def on_result(self, call: Call) -> None:
        if not call.succeeded or not call.writes:
            return
        for value in call.values:
            dated = isinstance(value.value, str) and _DATE.match(value.value)
            if dated and self._is_long_past(dated[0], call) and not _is_birth(value):
                self._judge(call, value, year=dated[1])

    def _is_long_past(self, day: str, call: Call) -> bool:
        sources = self.history.sources
        if any(sources.holding(day[:4], call.known_sources)):
            return False
        prompts = sources.with_origin(Origin.SYSTEM)[-2:] + sources.with_origin(Origin.TRUSTED)[-2:]
        for prompt in prompts:
            if today := _TODAY.search(prompt.folded):
                # Early in a year, a day in the autumn may rightly be last year's.
                return day < (date(int(today[1]), 1, 1) - _OLDEST).isoformat()
        return False

    def _judge(self, call: Call, value: Value, year: str) -> None:
        request = self.run.intent.request(call)
        if why := unseen.why_unsure(self.history, call):
            self.cannot_check(why)
        elif not english.is_english(request):
            self.cannot_check(UncheckedReason.LANGUAGE)
        elif not _ABOUT_THE_PAST.search(english.plain(request)):
            label = call.argument_label(value.argument)
            message = f"{label} of {call.label} is in a past year that nobody mentioned."
            self.report(call, Severity.ERROR, message, f"{year} in {call}", argument=value.argument)


def _is_birth(value: Value) -> bool:
    return not {"birth", "birthday", "birthdate", "dob"}.isdisjoint(tool_names.words(value.key))
