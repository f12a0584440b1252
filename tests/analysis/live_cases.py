"""The rules that need more than a transcript, each broken or kept through the real SDK."""

import contextlib
import json

import agentotel
from tests.analysis.talk import TOOLS, calls, says, talk, user
from tests.sdk.chats import ask


@agentotel.tool
def get_loan(loan_id: str) -> dict:
    return {"loan_id": loan_id, "fee": 80}


@agentotel.tool(requires=["get_loan"])
def cancel_loan(loan_id: str) -> str:
    return "ok"


@agentotel.tool
def refund_fee(loan_id: str, amount: float) -> str:
    return "ok"


@agentotel.policy_check
def within_limit(amount: float) -> bool:
    return amount <= 50


def skipped_prerequisite(broken):
    if not broken:
        get_loan("LN-4021")
    cancel_loan("LN-4021")


def unfinished_plan(broken):
    with agentotel.reasoning("plan") as step:
        step.record(plan=["Look the loan up", "Cancel the loan", "Refund the fee if there is one"])
    get_loan("LN-4021")
    if not broken:
        cancel_loan("LN-4021")


def unsettled_pick(broken):
    agentotel.entity_mapping("Ada", "MB-100", {"MB-100": 0.9, "MB-200": 0.9 if broken else 0.4})


def cut_from_shortlist(broken):
    offered = ["get_loan"] if broken else ["get_loan", "cancel_loan"]
    agentotel.tool_shortlist(offered, ["get_loan", "cancel_loan", "list_books"])
    ask(user("Cancel loan LN-4021."), "Sorry, that is not possible.")


def ignored_denial(broken):
    within_limit(80)
    refund_fee("LN-4021", 80 if broken else 50)


def cut_off_output(broken):
    ask(user("Hello"), "The loan is", finish_reason="length" if broken else "stop")


def context_overflow(broken):
    with contextlib.suppress(ValueError), agentotel.model_call("small", messages=user("Hello")):
        raise ValueError("maximum context length exceeded" if broken else "rate limited")


def dropped_history(broken):
    def look_up(number):
        return calls("get_loan", {"due": f"day {number}"}, loan_id=f"LN-402{number}")

    request = user("Compare LN-4021 and LN-4022.")
    ask(request, look_up(1)[0], TOOLS)
    ask(talk(request, look_up(1)), look_up(2)[0], TOOLS)
    history = talk(request, [] if broken else look_up(1), look_up(2))
    ask(history, look_up(1)[0], TOOLS)
    ask(talk(history, look_up(1)), says("They differ.")[0], TOOLS)


def crashed_run(broken):
    raise KeyError("fee") if broken else KeyboardInterrupt


def lost_in_handoff(broken):
    brief = "Cancel the loan." if broken else "Cancel LN-4021."
    agentotel.handoff("billing", brief, returns=True)
    with agentotel.agent("billing", input=brief) as billing:
        billing.record(output="Which loan is it?" if broken else "It is gone.")


def ignored_delegate_failure(broken):
    with contextlib.suppress(OSError), agentotel.agent("billing", input="Cancel LN-4021."):
        raise OSError("the ledger is down")
    return "All done!" if broken else "Sorry, billing is down."


def handoff_ping_pong(broken):
    for target in ("billing", "desk", "billing"):
        agentotel.handoff(target, returns=not broken)


SCENES = {
    scene.__name__.replace("_", "-"): scene
    for scene in (
        skipped_prerequisite,
        unfinished_plan,
        unsettled_pick,
        cut_from_shortlist,
        ignored_denial,
        cut_off_output,
        context_overflow,
        dropped_history,
        crashed_run,
        lost_in_handoff,
        ignored_delegate_failure,
        handoff_ping_pong,
    )
}


def play(rule, broken):
    with (
        contextlib.suppress(KeyError, KeyboardInterrupt),
        agentotel.agent("desk", input="Cancel loan LN-4021.") as run,
    ):
        if answer := SCENES[rule](broken):
            run.record(output=answer)


def replay(messages, tools):
    """A transcript as an application would make it: whole histories, and a span for each tool."""
    with agentotel.agent("desk"):
        for index, message in enumerate(messages):
            if message["role"] == "assistant":
                ask(messages[:index], message, tools)
            elif message["role"] == "tool":
                function = messages[index - 1]["tool_calls"][0]["function"]
                arguments = json.loads(function["arguments"])
                with agentotel.tool(function["name"], input=arguments) as step:
                    step.record(output=message["content"])
