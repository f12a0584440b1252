"""Finding and summary spans can be searched by the run's labels, agent and conversation."""

import agentotel
from agentotel.formats import dialects
from agentotel.formats.spans import findings
from agentotel.runs.table import RunTable
from tests.collector.runs import support_run

KEYS = "agentotel.run.attribute.tenant", "gen_ai.conversation.id", "gen_ai.agent.name"


def search_keys(span):
    return tuple(span.attributes.get(key) for key in KEYS)


@agentotel.tool
def book(seat):
    return {"error": "the seat is taken"}


def test_the_sdk_labels_a_finding_with_the_agent_at_fault(traced):
    with (
        agentotel.run_attributes(conversation_id="chat-7", tenant="north"),
        agentotel.agent("desk", input="Book seat 4A"),
        agentotel.agent("seating", input="Book seat 4A"),
    ):
        for _ in range(4):
            book("4A")
    assert search_keys(traced.span("finding repeated-call")) == ("north", "chat-7", "seating")
    assert search_keys(traced.span("run summary")) == ("north", "chat-7", "desk")


def test_labels_that_are_set_after_the_step_at_fault_are_included(traced):
    with agentotel.agent("desk", input="Book seat 4A") as desk:
        book("4A")
        with agentotel.run_attributes(conversation_id="chat-7", tenant="north"):
            desk.record(output="Done, your seat has been booked.")
    assert search_keys(traced.span("finding false-success")) == ("north", "chat-7", "desk")


def test_labels_that_another_emitter_put_on_the_root_alone_are_carried():
    spans = support_run("false-success")
    spans[-1].attributes |= {KEYS[0]: "north", "session.id": "chat-7"}
    table = RunTable()
    table.add(map(dialects.read, spans), 0, live=False)
    update = table.close_all(cut_short=False)
    (found,) = update.found
    (closed,) = update.closed
    finding = findings.finding_span(found.finding, update.steps[found.finding.id], {})
    assert search_keys(finding) == ("north", "chat-7", "support")
    assert search_keys(findings.summary_span(closed.run, {})) == ("north", "chat-7", "support")
