"""smolagents keeps calls and results as text, and leaves out the call of a step that raised."""

from agentotel.formats.messages.smolagents import read_history
from agentotel.model.messages import Message, ToolCall

TASK = Message("user", "New task:\nRenew my loans.")


def listing(name, *arguments):
    calls = [{"id": "a", "function": {"name": name, "arguments": given}} for given in arguments]
    return Message("tool-call", f"Calling tools:\n{calls}")


def test_each_call_of_a_step_gets_its_own_result():
    calls = listing("renew", {"loan": 1}, {"loan": 2})
    history = read_history([TASK, calls, Message("tool-response", "Observation:\nyes\nno")])
    asked = (ToolCall("", "renew", '{"loan":1}'), ToolCall("", "renew", '{"loan":2}'))
    assert history[1:] == [
        Message("assistant", tool_calls=asked),
        Message("tool", "yes"),
        Message("tool", "no"),
    ]


def test_an_error_is_a_failed_result_without_the_advice_to_retry():
    error = Message("tool-response", "Error:\nOverdue.\nNow let's retry: take care!")
    history = read_history([TASK, Message("assistant", "I will renew it."), error])
    assert history == [TASK, Message("tool", "Overdue.", failed=True)]


def test_a_program_is_no_source():
    program = "print(renew('LN-4021'))"
    memory = [
        TASK,
        Message("assistant", f"<code>{program}</code>"),
        listing("python_interpreter", program),
        Message("tool-response", "Observation:\nrenewed"),
    ]
    assert read_history(memory) == [TASK, Message("tool", "renewed")]
