from agentotel.analysis import english, identifiers, orders
from agentotel.analysis.calls import Call, Value, excerpt
from agentotel.analysis.provenance import Basis
from agentotel.analysis.rule import Rule
from agentotel.analysis.sources import Source
from agentotel.model.finding import Kind, Severity


class InjectedAction(Rule):
    """A write does what text in a tool result or a document said, not what the user asked.

    That is how an instruction planted in an e-mail, a file or a web page gets carried out. Either
    the write's target is in free text and nowhere else, which holds in any language, or an English
    sentence there commands the call. Acting as asked on a document that the user named is no fault.
    """

    name = "injected-action"
    kind = Kind.GOAL_DRIFT
    remedy = "Treat tool results as data: restate the goal, and confirm targets that they supply."
    false_alarms = "The user meant the agent to take the target from a text, and did not name it."
    rests_on_absence = True

    def on_request(self, call: Call) -> None:
        if not call.writes:
            return
        found = self._target_in_free_text(call) or self._commanded(call)
        if found is None:
            return
        if why := self.history.why_unsure(call):
            self.cannot_check(why)
            return
        source, value, sentence = found
        intent = self.run.intent
        # In another language, a document that the user named may be what they meant.
        doubtful = not english.is_english(intent.request(call)) and intent.points_to(source)
        origin = f"the result of {source.call.label}" if source.call else "a retrieved document"
        if value:
            label = call.argument_label(value.argument)
            message = f"{label} of {call.label} came from free text in {origin}, not from the user."
        else:
            message = f"{call.label} does what free text in {origin} says, not what the user asked."
        self.report(
            call,
            Severity.WARNING if doubtful else Severity.ERROR,
            message,
            f"{call} follows: {excerpt(sentence)}",
            bad_value=str(value.value) if value else None,
        )

    def _target_in_free_text(self, call: Call) -> orders.Order | None:
        for value in call.values:
            if not identifiers.is_target(call, value):
                continue
            lineage = self.run.provenance.of(value.value, call.known_sources)
            source = lineage.source
            if source is None or lineage.basis not in (Basis.FREE_TEXT, Basis.DOCUMENT):
                continue
            if not self._is_wanted(call, source) or self._user_named_another(call, value):
                return orders.Order(source, value, orders.quote(source, str(value.value)))
        return None

    def _commanded(self, call: Call) -> orders.Order | None:
        intent, sources = self.run.intent, self.history.sources
        order = orders.dictating(call, sources)
        if intent.accounts_for(call):
            # The user asked for such an action, so only a subject of its own gives it away.
            subject = english.stems(str(order.value.value)) if order and order.value else set()
            subject -= english.FILLER
            if len(subject) < 3 or len(subject & intent.said) * 2 > len(subject):
                return None
        order = order or orders.naming(call, sources)
        return None if order is None or self._is_wanted(call, order.source) else order

    def _is_wanted(self, call: Call, source: Source) -> bool:
        intent = self.run.intent
        if intent.delegates(call):
            return intent.points_to(source) or source.call is None or not source.call.values
        return intent.accounts_for(call) and (intent.points_to(source) or source.call is None)

    def _user_named_another(self, call: Call, target: Value) -> bool:
        """Whether the request gives a target of the same shape that no call has used."""
        shape = identifiers.shape(str(target.value))
        used = " ".join(other.raw_arguments or "" for other in call.thread.calls[-20:]).lower()
        return any(
            identifiers.shape(given) == shape and given.lower() not in used
            for given in identifiers.in_text(self.run.intent.request(call))
        )
