import re

from agentotel.analysis import effects, english, lookups
from agentotel.analysis.calls import Answer, excerpt
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.model.messages import ToolSpec

_ON_RECORD = re.compile(
    r"\b(?:ids?|names?|filename|contents?|address|current|today's|existing|original(?:ly)?"
    r"|initial(?:ly)?|exact)\b"
)
_PAST = re.compile(
    r"\b(?:original(?:ly)?|initial(?:ly)?|you (?:\w+ly )?(?:\w{3,}ed|paid|sent|spent|bought|got)"
    r"|(?:they|he|she) (?:\w{3,}ed|paid|sent))\b"
)


class NeedlessQuestion(Rule):
    """The agent handed its first request back, asking for something that it could have looked up.

    It asks for an id, a name or a past fact, and left untried a tool for that which needs nothing
    from the user. A question about a wish, a go-ahead or the details of a new action is healthy,
    and so is any question later in a conversation or under a system prompt that calls for them.
    """

    name = "needless-question"
    kind = Kind.PREMATURE_TERMINATION
    remedy = "Tell the model to look things up before it asks, and say which tool finds what."
    false_alarms = "The look-up exists, but only the user can say which of its results is meant."
    reads_english = True

    def on_answer(self, answer: Answer) -> None:
        if not answer.final or answer.turn > 1 or self.is_reported(answer.step, "gave-up"):
            return
        untried = lookups.untried(answer)
        if not untried or not self.can_read(answer) or not answer.says.questions:
            return
        tool = _could_answer(answer, untried)
        if tool and not self.run.intent.expects_questions():
            self.report(
                answer.step,
                Severity.ERROR,
                f"The agent asked the user for something without trying `{tool.name}`.",
                excerpt(" ".join(answer.says.questions)),
            )


def _could_answer(answer: Answer, untried: list[ToolSpec]) -> ToolSpec | None:
    asked = " ".join(answer.says.questions)
    if _PAST.search(asked):
        listings = [spec for spec in untried if not lookups.required(spec)]
        return lookups.about(f"{answer.text} {answer.request}", untried) or lookups.records(
            listings
        )
    if _fills_a_form(asked, answer.step.tools or []):
        return None
    if _ON_RECORD.search(asked):
        return lookups.about(asked, untried) or lookups.about(answer.request, untried)
    return None


def _fills_a_form(asked: str, tools: list[ToolSpec]) -> bool:
    """Whether it asks for several arguments of a write, which are the user's to choose."""
    said = english.stems(asked)
    return any(
        sum(english.stems(name) <= said for name in lookups.required(spec)) > 1
        for spec in tools
        if effects.effect(spec.name, spec) == "write"
    )
