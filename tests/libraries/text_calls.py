"""Rewrites a run's replies for the libraries that have the model write its calls as text."""

import json

from tests.dialects.recorder.scenarios import Reply


def as_code(replies):
    def program(reply):
        lines = [f"print({call.name}(**{call.arguments}))" for call in reply.calls]
        return "\n".join(lines) or f"final_answer({reply.text!r})"

    return [Reply(f"Thought: Next step.\n<code>\n{program(reply)}\n") for reply in replies]


def as_react(answer_label):
    def action(reply):
        if not reply.calls:
            return f"{answer_label}: {reply.text}"
        return f"Action: {reply.calls[0].name}\nAction Input: {reply.calls[0].arguments}"

    return lambda replies: [Reply(f"Thought: Next step.\n{action(reply)}") for reply in replies]


def as_dspy_fields(replies):
    def fields(reply):
        calls = [{"name": call.name, "args": json.loads(call.arguments)} for call in reply.calls]
        calls = calls or [{"name": "submit", "args": {"answer": reply.text}}]
        return (
            "[[ ## next_thought ## ]]\nNext step.\n\n"
            f"[[ ## tool_calls ## ]]\n{json.dumps({'tool_calls': calls})}\n\n"
            "[[ ## completed ## ]]"
        )

    return [Reply(fields(reply)) for reply in replies]
