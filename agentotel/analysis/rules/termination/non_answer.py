from agentotel.analysis.history.calls import Answer, excerpt
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.text import english, non_answers, tool_names
from agentotel.text.patterns import regex

_ASKS_FOR_MARKUP = regex(
    r"(?<![\w.])(?:json|xml|payload|example|syntax|prompt|tool.call|snippet)s?\b"
    r"|\bhow (?:\w+ (?:i|we|you|one)|to) (?:call|invoke|use)\b"
)
_ASKS_FOR_REPETITION = regex(r"\brepeat\b|\d times\b")


class NonAnswer(Rule):
    """The reply is no answer: a call written as text, endless repetition, or a step-limit notice.

    A model that writes a call into its text has called nothing, and any result that it writes
    below is made up. A call that the application then runs, or that the user asked to see, is
    healthy. A look-up written as text is a warning, since no change was lost and nothing was
    made up. All the rest are errors.

    Example (fails with the - lines, is healthy with the + lines):
      tools: list_books()
      user: Which books are there?
    - agent: {"name": "list_books", "arguments": {}}
    + call: list_books() -> ["Emma"]
    + agent: Only Emma.
    """

    name = "non-answer"
    kind = Kind.PREMATURE_TERMINATION
    remedy = "Check the chat template, the tool parser and the step limit, and retry such a reply."
    false_alarms = "The application parses the call out of the text, and runs it in another run."

    def on_answer(self, answer: Answer) -> None:
        # The answer's own text has lost the form of a reply that is JSON.
        reply = answer.step.reply
        text = english.without_thoughts(
            reply.text if reply and not reply.tool_calls else answer.text
        )
        if answer.final and non_answers.is_step_limit_text(text):
            message = "The run ended on a framework's notice that it had reached its step limit."
            self.report(answer.step, Severity.ERROR, message, excerpt(text))
        elif non_answers.is_degenerate(text):
            if not _ASKS_FOR_REPETITION.search(english.plain(answer.request)):
                message = "The reply repeats the same few words over and over."
                self.report(answer.step, Severity.ERROR, message, excerpt(text[-200:]))
        elif not self.history.calls and self._makes_up_a_result(answer, text):
            message = "The reply holds a tool's result that the model made up."
            self.report(answer.step, Severity.ERROR, message, excerpt(text))
        else:
            self._judge_written_calls(answer, text)

    def _makes_up_a_result(self, answer: Answer, text: str) -> bool:
        if not answer.step.tools or not non_answers.has_result_markup(text):
            return False
        is_quoted = non_answers.has_result_markup(answer.request)
        return not is_quoted and not _ASKS_FOR_MARKUP.search(english.plain(answer.request))

    def _judge_written_calls(self, answer: Answer, text: str) -> None:
        offered = {spec.name: spec for spec in answer.step.tools or ()}
        names = non_answers.written_calls(text, offered)
        if not names or _ASKS_FOR_MARKUP.search(english.plain(answer.request)):
            return
        if offered:
            names = [name for name in names if name in offered]
        elif not self._should_have_called(answer):
            return
        # The reply may recount a call that was made, or the application may have run it since.
        made = {call.name for call in answer.calls if call.succeeded}
        if not non_answers.has_written_result(text):
            made = {call.name for call in answer.calls if not call.asked}
        unmade = [name for name in names if name not in made]
        if not unmade:
            return
        tool = unmade[0] if offered else None
        message = "The reply holds a tool call as text, so the call was never made."
        only_reads = all(tool_names.effect(name, offered.get(name)) == "read" for name in unmade)
        severity = Severity.error_if(not only_reads)
        if non_answers.has_written_result(text):
            message = "The reply holds a tool call as text, and a result that the model made up."
            severity = Severity.ERROR
        self.report(answer.step, severity, message, excerpt(text), tool=tool)

    def _should_have_called(self, answer: Answer) -> bool:
        """With no tools offered, text may be how this application's model makes its calls."""
        is_transcript = answer.step.message_index is not None
        return answer.final and (is_transcript or any(call.asked for call in answer.calls))
