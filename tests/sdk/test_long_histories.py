"""A long history is exported once, and every reader gets it back whole."""

import json
import random
from dataclasses import replace

import pytest
from opentelemetry.context import Context

import agentotel
from agentotel.formats import dialects
from agentotel.formats.otlp import otlp_proto
from agentotel.formats.spans.content import is_content
from agentotel.model.continuation import find_reuses, with_reused, without_reused
from agentotel.runs.files import Recordings
from agentotel.runs.table import RunTable
from agentotel.testing.capture import listening
from tests.policies.support import one_rule
from tests.sdk.chats import ask, offer, request, result

EARLIER = "agentotel.model.earlier.span_id"
REUSED = "agentotel.model.earlier.messages"
MESSAGES = "gen_ai.input.messages"
TOOLS = [offer("get_page"), offer("get_salary")]


def calling(name, turn):
    function = {"name": name, "arguments": json.dumps({"page": f"P-{1000 + turn}"})}
    return {"role": "assistant", "tool_calls": [{"id": f"c{turn}", "function": function}]}


def page(turn):
    return f"{'Shelves hold books. ' * 100} The next page is P-{1001 + turn}."


def read_pages(turns, send=list, text=page, tool=lambda turn: "get_page", last=None):
    """`send` chooses what the model is sent of the conversation."""
    messages = [
        {"role": "system", "content": "You read reports."},
        {"role": "user", "content": "Read the report from page P-1000."},
    ]
    with agentotel.agent("reader", input=messages[1]["content"]):
        for turn in range(turns):
            reply = calling(tool(turn), turn)
            ask(send(messages), reply, TOOLS)
            with agentotel.tool(tool(turn), input={"page": f"P-{1000 + turn}"}) as step:
                step.record(output=text(turn))
            messages += [reply, {"role": "tool", "tool_call_id": f"c{turn}", "content": text(turn)}]
        ask(send(messages), last or "The report is about shelves.", TOOLS)


def export(traced, program, **options):
    traced.exporter.clear()
    agentotel.init(capture_content=True, detect=False, **options)
    program()
    return otlp_proto.read(otlp_proto.decode(traced.exported()))


def assemble(spans, policy=None):
    """Returns the run, and the findings that a processor would have sent on the way."""
    table = RunTable(policy=policy)
    found = [each for span in spans for each in table.add([dialects.read(span)], now=0).found]
    update = table.close_all(cut_short=False)
    (closed,) = update.closed
    return closed.run, [each.finding.rule for each in found + update.found]


def histories(run):
    chats = sorted((step for step in run.steps if step.is_chat), key=lambda step: step.sequence)
    return [(step.input_messages, step.tools, step.partial) for step in chats]


def shortened(spans):
    return [span for span in spans if EARLIER in span.attributes]


def with_new_prompt(messages):
    return [{"role": "system", "content": f"It is minute {len(messages)}."}, *messages[1:]]


def latest_only(messages):
    return messages[:2] + messages[2:][-24:]


@pytest.mark.parametrize("send", [list, with_new_prompt, latest_only])
def test_ten_times_the_turns_export_at_most_twelve_times_the_bytes(traced, send):
    sizes = []
    for turns in (10, 100):
        export(traced, lambda turns=turns: read_pages(turns, send))
        sizes.append(len(traced.exported()))
    assert sizes[1] <= 12 * sizes[0]


def test_a_short_history_is_whole_and_a_long_one_has_only_what_is_new(traced):
    spans = export(traced, lambda: read_pages(12))
    chats = [span for span in spans if span.name == "chat small"]
    assert not shortened(chats[:7])
    assert chats[-1].attributes[EARLIER] == chats[-2].span_id
    assert chats[-1].attributes[REUSED] == "[[0,0,24]]"
    assert len(json.loads(chats[-1].attributes[MESSAGES])) == 2
    assert chats[-1].attributes["gen_ai.tool.definitions"] == "[]"
    assert is_content(EARLIER)


def test_the_variable_keeps_whole_histories(traced, monkeypatch):
    agentotel.shutdown()
    monkeypatch.setenv("AGENTOTEL_WHOLE_HISTORIES", "true")
    spans = export(traced, lambda: read_pages(12), tracer_provider=traced.provider)
    assert not shortened(spans)
    assert len(json.loads(spans[-2].attributes[MESSAGES])) == 26


@pytest.mark.parametrize("send", [list, with_new_prompt, latest_only])
@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_arrival_gives_what_whole_histories_give(traced, send, seed):
    def program():
        read_pages(16, send, last=calling("get_page", 7000))

    spans = export(traced, program)
    whole, expected = assemble(export(traced, program, whole_histories=True))
    assert shortened(spans)
    assert "invented-argument" in expected
    random.Random(seed).shuffle(spans)
    run, rules = assemble(spans)
    assert histories(run) == histories(whole)
    assert sorted(rules) == sorted(expected)
    assert run.unchecked == whole.unchecked


def test_a_missing_span_leaves_rules_unchecked_and_raises_no_finding(traced):
    spans = export(traced, lambda: read_pages(12))
    assert assemble(spans)[0].verdict == "clean"
    for needed in {span.attributes[EARLIER] for span in shortened(spans)}:
        run, rules = assemble([span for span in spans if span.span_id != needed])
        assert rules == []
        assert "invented-argument" in run.unchecked
        assert histories(run)[-1][:2] == (None, None)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        (EARLIER, "abc"),
        (EARLIER, "itself"),
        (MESSAGES, '[{"role":"assis'),
        *((REUSED, text) for text in ("[[0,0,", "[[0,0]]", "[[0,0,999]]", "[[9,0,4]]", 7)),
        *((REUSED, text) for text in ("[[0,-2,1]]", "[[0,0,4],[4,0,4]]")),
    ],
)
def test_a_damaged_reference_leaves_rules_unchecked(traced, name, value):
    spans = export(traced, lambda: read_pages(12))
    damaged = shortened(spans)[1]
    damaged.attributes[name] = damaged.span_id if value == "itself" else value
    run, rules = assemble(spans)
    assert rules == []
    assert "invented-argument" in run.unchecked
    assert histories(run)[-1][0] is None


def with_history_cut(span):
    return replace(span, attributes=span.attributes | {MESSAGES: '[{"role":"assis'})


def book_a_room():
    """A healthy conversation, in which a look-up is repeated and a failed write is put right."""
    tools = list(map(offer, ("get_guest", "get_dates", "get_rooms", "book_room")))
    messages = [
        {"role": "system", "content": "You book rooms. " * 1200},
        {"role": "user", "content": "Book me a room."},
    ]
    calls = [
        ("get_guest", {}, "The guest is Ann."),
        ("get_dates", {}, "She stays for two nights."),
        ("get_rooms", {}, "Rooms 11 and 12 are free."),
        ("book_room", {"room": 11}, "Error: the ledger is locked, try again"),
        ("get_rooms", {}, "Rooms 11 and 12 are free."),
        ("book_room", {"room": 11}, "Room 11 is booked."),
    ]
    with agentotel.agent("desk", input=messages[1]["content"]) as desk:
        for name, arguments, output in calls:
            ask(messages, request(name, arguments), tools)
            with agentotel.tool(name, input=arguments) as step:
                step.record(output=output)
            messages += [request(name, arguments), result(output)]
        ask(messages, "I have booked room 11.", tools)
        desk.record(output="I have booked room 11.")


@pytest.mark.parametrize("damage", ["missing", "cut"])
def test_a_lost_history_raises_no_finding_on_the_calls_and_the_answer_after_it(traced, damage):
    spans = export(traced, book_a_room)
    assert assemble(spans)[1] == []
    for needed in shortened(spans):
        kept = [with_history_cut(needed)] if damage == "cut" else []
        run, rules = assemble([s for span in spans for s in (kept if span is needed else [span])])
        assert rules == []
        assert "false-success" in run.unchecked
        assert run.after_failure is None


def with_last_history_cut(spans):
    last = shortened(spans)[-1]
    return [with_history_cut(span) if span is last else span for span in spans]


@pytest.mark.parametrize(
    ("check", "when_whole"),
    [
        ("before_finish: answer.contains('shelves')", []),
        ("before_finish: answer.contains('sorry')", ["mine"]),
    ],
)
def test_a_policy_on_an_answer_whose_history_was_lost_is_unchecked(traced, check, when_whole):
    spans, policy = export(traced, lambda: read_pages(12)), one_rule(check)
    assert assemble(spans, policy)[1] == when_whole
    run, rules = assemble(with_last_history_cut(spans), policy)
    assert rules == []
    assert "mine" in run.unchecked


def test_a_plan_is_not_called_unfinished_when_the_answer_that_waits_was_lost(traced):
    def program():
        messages = [{"role": "system", "content": page(0) * 10}, {"role": "user", "content": "Go."}]
        with agentotel.agent("desk", input="Go."):
            with agentotel.reasoning("plan") as step:
                step.record(plan=["get_rooms", "book_room"])
            ask(messages, request("get_rooms", {}))
            ask([*messages, request("get_rooms", {}), result("11")], "Shall I book room 11?")

    run, rules = assemble(with_last_history_cut(export(traced, program)))
    assert rules == []
    assert "unfinished-plan" in run.unchecked


def test_a_choice_that_the_user_made_in_a_lost_history_is_no_guess(traced):
    found = '[{"id": "M-11", "name": "Ada Reed"}, {"id": "M-12", "name": "Ada Low"}]'
    messages = [
        {"role": "system", "content": "You manage members. " * 1000},
        {"role": "user", "content": "Suspend the member Ada."},
        request("find_members", {"q": "Ada"}),
        result(found),
        {"role": "assistant", "content": "Which Ada?"},
        {"role": "user", "content": "Reed."},
    ]

    def program():
        with agentotel.agent("desk", input=messages[1]["content"]):
            ask(messages[:2], messages[2])
            with agentotel.tool("find_members", input={"q": "Ada"}) as step:
                step.record(output=found)
            ask(messages[:4], messages[4])
            ask(messages, request("suspend_member", {"member_id": "M-11"}))

    spans = export(traced, program)
    shortened(spans)[-1].attributes[EARLIER] = "f" * 16
    assert "unsettled-pick" not in assemble(spans)[1]


def test_what_is_hidden_stays_as_in_whole_histories(traced):
    def text(turn):
        secrets = {1: "ann@example.com", 9: "password=hunter2hunter2", 10: "MARK-salary"}
        return f"{page(turn)} {secrets.get(turn, '')}"

    def program():
        read_pages(14, text=text, tool=lambda turn: "get_salary" if turn == 10 else "get_page")

    agentotel.tool("get_salary", capture=False)
    agentotel.init(redact=lambda text: text.replace("ann@example.com", "[email]"))
    spans = export(traced, program)
    for secret in (b"ann@example.com", b"hunter2", b"MARK-salary"):
        assert secret not in traced.exported()
    whole = export(traced, program, whole_histories=True)
    assert shortened(spans)
    assert histories(assemble(spans)[0]) == histories(assemble(whole)[0])


def test_a_capped_message_marks_every_call_that_reuses_it(traced):
    def text(turn):
        return page(turn) * (200 if turn == 1 else 1)

    spans = export(traced, lambda: read_pages(4, text=text))
    calls = histories(assemble(spans)[0])
    assert [partial for *_, partial in calls] == [None, None, True, True, True]
    assert calls[-1][0][-1].text == page(3)


def test_a_list_that_the_cap_thinned_is_not_built_on(traced):
    def program():
        with agentotel.agent("reader"):
            for count in (5000, 5001):
                ask([f"message {n}" for n in range(count)], "Hello")

    assert not shortened(export(traced, program))


def test_agents_that_take_turns_each_continue_their_own_history(traced):
    def program():
        with agentotel.agent("team"):
            for turn in range(10, 13):
                for name in ("Ann", "Bob"):
                    ask([f"{name} {page(n)}" for n in range(turn)], "Hello")

    later = export(traced, program)[2:6]
    assert [len(json.loads(span.attributes[MESSAGES])) for span in later] == [1] * 4


def test_a_call_of_an_invented_tool_shows_the_offered_ones_by_itself(traced):
    spans = export(traced, lambda: read_pages(12, last=calling("made_up", 12)))
    step = dialects.read(shortened(spans)[-1]).body
    assert [tool.name for tool in step.tools] == ["get_page", "get_salary"]


def test_an_exported_span_never_refers_to_content_that_was_only_recorded(traced):
    def send(messages):
        agentotel.init(capture_content=len(messages) > 20)
        return messages

    recorded = []
    with listening(recorded.append):
        spans = export(traced, lambda: read_pages(12, send))
    assert shortened(spans)
    assert len(histories(assemble(spans)[0])[-1][0]) == 26
    assert [len(call[0]) for call in histories(assemble(recorded)[0])] == list(range(2, 28, 2))


def test_a_kept_failure_has_its_histories(traced, tmp_path):
    agentotel.init(keep_failures=tmp_path)
    read_pages(40, last=calling("made_up", 40))
    agentotel.flush()
    (run,) = Recordings([str(tmp_path)])
    assert [len(call[0]) for call in histories(run)] == list(range(2, 84, 2))
    assert sum(file.stat().st_size for file in tmp_path.rglob("*") if file.is_file()) < 600_000


def test_any_list_comes_back_from_its_reuses():
    choose = random.Random(0)
    for _ in range(2000):
        earlier, items = (choose.choices("abcd", k=choose.randrange(9)) for _ in range(2))
        reuses = find_reuses(items, earlier)
        assert with_reused(without_reused(items, reuses), reuses, earlier) == items


def test_a_span_refers_only_to_spans_of_its_own_trace(traced):
    tracer = traced.provider.get_tracer("application")
    messages = [{"role": "user", "content": page(turn)} for turn in range(10)]

    def program():
        with agentotel.agent("reader"):
            ask(messages, "Shelves.", TOOLS)
            with tracer.start_as_current_span("a trace of its own", Context()):
                ask(messages, "Books.", TOOLS)
            ask(messages, "Pages.", TOOLS)

    spans = export(traced, program)
    traces = {span.span_id: span.trace_id for span in spans}
    (span,) = shortened(spans)
    assert traces[span.attributes[EARLIER]] == span.trace_id
