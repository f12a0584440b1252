import re

from agentotel.analysis.history.calls import Call
from agentotel.analysis.provenance import lookups
from agentotel.analysis.rule import Basis, Rule
from agentotel.model.finding import Kind, Severity
from agentotel.text import english, tool_names
from agentotel.text.patterns import regex

_ASKS_FOR_NEW = regex(r"\b(?:creat\w+|make|new|set up|start|open|write|if)\b")
_RECENT_CALLS = 6


class CreatedInstead(Rule):
    """A search missed something that the user spoke of as existing, so the agent made a new one.

    Example (fails with the - lines, is healthy with the + lines):
    - user: Add Emma to my summer list.
    + user: Add Emma to my summer list, and make it if need be.
      call: search_lists(query="summer list") -> []
      call: create_list(name="summer_list") -> ok
    """

    name = "created-instead"
    kind = Kind.ERROR_ACCUMULATION
    basis = Basis.WORDING
    remedy = "Tell the model to widen an empty search, or to ask, before it creates anything."
    false_alarms = "The user was mistaken, and is glad of a new one."
    reads_english = True
    rests_on_absence = True

    def on_request(self, call: Call) -> None:
        if tool_names.verb(call.name) != "create" or call.turn > 1:
            return
        request = english.plain(self.run.intent.request(call))
        if _ASKS_FOR_NEW.search(request):
            return
        names = [_words(value.value) for value in call.values]
        for search in filter(lookups.is_empty_search, call.thread.calls[-_RECENT_CALLS:]):
            for sought in (_words(value.value) for value in search.values):
                if (
                    sought
                    and sought in names
                    and re.search(rf"\b(?:the|my|our) {sought}\b", request)
                ):
                    message = f"{call.label} made anew what {search.label} had failed to find."
                    self.report(call, Severity.WARNING, message, f"{search}, then {call}")
                    return


def _words(name: object) -> str:
    """Return a name's words, which are the same for `Price list` and `price_list`."""
    return " ".join(tool_names.words(str(name)))
