from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Call, excerpt
from agentotel.analysis.history.sources import Source, fold
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.text import tool_names

_RECENT_CALLS = 200
_CLOSES = {"close", "end", "disconnect", "logout", "release", "destroy", "terminate"}


class StaleHandle(Rule):
    """A call failed on a handle from before the latest set-up call, or on a closed one.

    A set-up call is one that gives a handle and takes none. Handles derived from a replaced one go
    with it, and a name that the new set-up issued again is fresh.

    Example (fails with the - lines, is healthy with the + lines):
      user: Count the late loans.
      call: open_archive(name="loans") -> {"handle": "rows_1"}
      call: open_archive(name="fines") -> {"handle": "rows_2"}
    - call: filter_rows(handle="rows_1") -> Error: unknown handle
    + call: filter_rows(handle="rows_2") -> {"rows": 3}
    """

    name = "stale-handle"
    kind = Kind.INITIALIZATION_FAILURE
    remedy = "Set up once, in code, or tell the model which handles a new set-up has cleared."
    false_alarms = "The server keeps several handles open, and the call failed for another reason."

    @wakes_on(Cue.FAILURE)
    def on_result(self, call: Call) -> None:
        if not call.failed:
            return
        for value in filter(identifiers.is_handle, call.values):
            handle = fold(str(value.value))
            holders = self.history.sources.holding(handle, call.known_sources)
            issued = [source for source in holders if not source.echoes(handle)]
            setup = self._setup_after(issued[-1], call) if issued else None
            closing = _closing(call, value.value)
            if ender := setup or closing:
                self.report(
                    call,
                    Severity.ERROR,
                    f"{call.argument_label(value.argument)} of {call.label} is a handle that "
                    f"{ender.label} has since {'replaced' if setup else 'closed'}.",
                    f"{call} → {excerpt(call.result or '')}",
                    bad_value=str(value.value),
                    argument=value.argument,
                )

    def _setup_after(self, issue: Source, use: Call) -> Call | None:
        for call in reversed(self.history.calls[-_RECENT_CALLS:]):
            between = issue.number < call.known_sources < use.known_sources
            if between and call.succeeded and _sets_up(call):
                return call
        return None


def _sets_up(call: Call) -> bool:
    takes = any(map(identifiers.is_handle, call.values))
    return not takes and identifiers.gives_handle(call.result or "")


def _closing(use: Call, handle: object) -> Call | None:
    """The call that closed a handle, if that was the last to succeed with it."""
    for call in reversed(use.thread.calls[-_RECENT_CALLS:]):
        if call.succeeded and any(value.value == handle for value in call.values):
            closes = not _CLOSES.isdisjoint(tool_names.words(call.name)[:1])
            return call if closes and len(call.values) == 1 and call.name != use.name else None
    return None
