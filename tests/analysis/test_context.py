"""What is remembered of earlier turns, to save time, never changes how a run is read."""

from agentotel.analysis.engine import Analysis
from agentotel.analysis.history.sources import Origin, Sources
from agentotel.model.messages import Message, ToolCall, ToolSpec
from agentotel.model.step import Step, StepKind


def history_after(result, spec, failed=False):
    """Returns the history of a run whose earlier turn called `handle_loan` with this result."""
    step = Step(StepKind.MODEL, "model", operation="chat")
    step.tools = [spec]
    step.input_messages = [
        Message("user", "See to my loan."),
        Message("assistant", tool_calls=(ToolCall("call_1", "handle_loan", "{}"),)),
        Message("tool", result, call_id="call_1", failed=failed),
        Message("user", "And now?"),
    ]
    step.reply = Message("assistant", "That is all.")
    analysis = Analysis()
    analysis.add(step)
    return analysis.history


def test_conversations_with_the_same_call_each_keep_their_own_outcome():
    spec = ToolSpec("handle_loan")
    for _ in range(2):
        assert history_after("ok", spec).calls[0].succeeded
        assert history_after("ok", spec, failed=True).calls[0].failed
        assert history_after("Error: no such loan", spec).calls[0].failed
        assert history_after("[]", spec).calls[0].came_empty


def test_a_result_is_judged_by_the_effect_that_its_own_run_declares():
    result = '{"id": "LN-1", "status": "failed"}'
    for _ in range(2):
        assert history_after(result, ToolSpec("handle_loan", effect="write")).calls[0].failed
        assert history_after(result, ToolSpec("handle_loan", effect="read")).calls[0].succeeded


def test_each_run_has_the_schemas_of_its_own_tools():
    for number in range(50):
        history = history_after("ok", ToolSpec("handle_loan", f"Branch {number}."))
        [schema] = history.sources.with_origin(Origin.SCHEMA)
        assert f"Branch {number}." in schema.text


def test_a_search_finds_each_source_once_while_other_searches_build_the_index():
    sources = Sources(step_limit=4000)
    for number in range(200):
        sources.add(Origin.RESULT, f"loan {number}", Step(StepKind.TOOL, "tool"))
    found = []
    for source in sources.holding("loan", len(sources)):
        found.append(source)
        assert list(sources.holding(str(source.number), len(sources))) == [source]
        assert list(sources.holding("loan", len(sources))) == sources.all
    assert found == sources.all
