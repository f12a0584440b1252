"""Enforced rules count calls in progress, and take what was cut or forgotten as unknown."""

import asyncio
import gc
import json
from contextlib import contextmanager

import pytest

import agentotel
from agentotel import PolicyViolation, RunHalted
from agentotel.policies import conversations, memory
from agentotel.sdk.tracing import run
from agentotel.sdk.tracing.step import enclosing
from tests.policies.support import one_rule, policy

pytestmark = pytest.mark.usefixtures("traced")
MANY = list(range(12_000))
LONG = "x" * (2**20 + 1)


class Handle:
    """An object that is not data."""


def enforce(*lines, head=""):
    agentotel.init(policy=one_rule("tools: pay", "enforce: true", *lines, head=head))


def require(condition, head=""):
    enforce(f"require: {json.dumps(condition)}", head=head)


@contextmanager
def turn(conversation=None):
    with agentotel.run_attributes(conversation_id=conversation), agentotel.agent("a", input="Pay"):
        yield


def call(tool, result="ok", **arguments):
    """Whether the call ran."""
    try:
        agentotel.tool(lambda **_: result, name=tool)(**arguments)
    except PolicyViolation:
        return False
    return True


def forget(monkeypatch):
    """Pushes every conversation out of memory."""
    gc.collect()
    with monkeypatch.context() as patch:
        patch.setattr(conversations, "MAX_BYTES", 0)
        with turn("someone else"):
            pass
    gc.collect()


async def pay_beside(tool, running, second, conversations=("c", "c")):
    """Whether `pay` runs while calls of `tool` are in progress in another run."""
    done = asyncio.Event()

    @agentotel.tool(name=tool)
    async def slow(**_):
        await done.wait()

    async def first():
        with turn(conversations[0]):
            await asyncio.gather(*(slow(**arguments) for arguments in running))

    task = asyncio.create_task(first())
    for _ in range(3):
        await asyncio.sleep(0)
    with turn(conversations[1]):
        ran = call("pay", **second)
    done.set()
    await task
    return ran


CAP = "sum(calls('pay').map(c, c.args.n)) + args.n <= 100"


@pytest.mark.parametrize(
    ("condition", "tool", "running", "runs"),
    [
        (CAP, "pay", [80], False),
        (CAP, "pay", [70], True),
        (CAP, "pay", [10] * 7, True),
        (CAP, "pay", [10] * 8, False),
        (CAP, "pay", [80, -50], False),  # The credit may yet fail.
        ("!called('pay')", "pay", [1], False),
        ("!called('pay', {'n': args.n})", "pay", [1], True),
        ("!called('cancel')", "cancel", [1], False),
        ("called('verify')", "verify", [1], False),
        ("size(results('pay')) == 0", "pay", [1], False),
        ("calls('pay').all(c, !has(c.result.last))", "pay", [1], False),
        ("!called('pay') || result('pay') != 'last'", "pay", [1], False),
        ("results('get_flags').all(r, r != 'fraud')", "get_flags", [1], True),
    ],
)
async def test_a_condition_must_hold_however_calls_in_progress_end(condition, tool, running, runs):
    require(condition)
    assert await pay_beside(tool, [{"n": n} for n in running], {"n": 30}) == runs


async def test_calls_in_progress_count_for_selectors_and_only_in_their_conversation():
    enforce("when: called('pay')", "deny: true")
    assert not await pay_beside("pay", [{}], {})
    assert await pay_beside("pay", [{}], {}, ("one", "two"))


async def test_a_call_in_progress_may_end_the_phase():
    phases = "{open: {tools: pay}, paid: {starts_after: pay, tools: []}}"
    agentotel.init(policy=one_rule("enforce: true", f"phases: {phases}"))
    assert not await pay_beside("pay", [{}], {})


def test_a_wrapper_is_not_another_call_in_progress():
    require(CAP)
    with turn(), agentotel.tool("pay", input={"n": 80}):
        assert call("pay", n=80)


def test_a_call_that_fails_frees_its_share():
    require(CAP)
    with turn():
        assert call("pay", "Error: declined", n=80)
        assert [call("pay", n=80), call("pay", n=80)] == [True, False]


async def test_model_calls_in_progress_count_against_a_budget():
    agentotel.init(policy=one_rule("budget: {steps: 2}", "enforce: true"))

    async def ask():
        with agentotel.model_call("m", messages=["Hi"]) as model:
            await asyncio.sleep(0)
            model.record("Hello")

    with turn():
        outcomes = await asyncio.gather(ask(), ask(), ask(), return_exceptions=True)
    assert [isinstance(outcome, RunHalted) for outcome in outcomes] == [False, False, True]


@pytest.mark.parametrize(
    ("result", "condition", "runs"),
    [
        (MANY, "!(-1 in result('look'))", False),
        (LONG, "!result('look').contains('y')", False),
        (Handle(), "result('look') != 'blocked'", False),
        ({str(n): 1 for n in MANY}, "!('z' in result('look'))", False),
        ({str(n): 1 for n in MANY}, "!has(result('look').z)", False),
        ({str(n): 1 for n in MANY}, "result('look').all(key, key != 'z')", False),
        ({"ids": MANY}, "!(-1 in result('look')['ids'])", False),
        ({"ids": MANY}, "results('look').all(r, !(-1 in r.ids))", False),
        ({"ids": MANY}, "results('look').all(r, !('ids' in r))", False),
        ({"ids": MANY}, "!calls('look').exists(c, has(c.result.ids))", False),
        ({"ids": MANY}, "!(-1 in found.ids)", False),
        ({"ids": MANY}, "!('ids' in found)", False),
        ({"ids": MANY, "total": 5}, "result('look').total == 5", True),
        ({"ids": MANY, "total": 5}, "found.total == 5", True),
        ({"text": LONG, "state": "open"}, "results('look').all(r, r.state == 'open')", True),
        ({"rows": [{"n": 1, "file": Handle()}]}, "found.rows.all(row, row.n == 1)", True),
        (MANY, "called('look') && calls('look').size() == 1", True),
        (MANY, "args.n == 1", True),
    ],
    ids=lambda value: value if isinstance(value, str) and value is not LONG else "",
)
def test_a_gap_in_a_result_denies_only_the_rules_that_need_it(result, condition, runs):
    require(condition, head="let: {found: \"result('look')\"}")
    with turn():
        call("look", result)
        assert call("pay", n=1) == runs


def test_a_generator_that_was_cut_has_a_gap():
    require("!(11999 in result('look'))")

    @agentotel.tool
    def look():
        yield from MANY

    with turn():
        list(look())
        assert not call("pay")


@pytest.mark.parametrize("bulk", [MANY, LONG, Handle()], ids=["list", "text", "object"])
@pytest.mark.parametrize(
    ("rule", "runs"),
    [
        ("require: args.n == 1", True),
        ("at_most: 1\n    per: n", True),
        ("require: args.bulk != 'forbidden'", False),
        ("require: \"!('bulk' in args)\"", False),
        ("at_most: 1\n    per: bulk", False),
    ],
)
def test_a_gap_in_the_arguments_denies_only_the_rules_that_need_it(bulk, rule, runs):
    enforce(rule)
    with turn():
        assert call("pay", bulk=bulk, n=1) == runs


def test_an_earlier_call_with_cut_arguments_may_have_been_about_anything():
    require("!called('block', {'ids': args.n})")
    with turn():
        call("block", ids=MANY)
        assert not call("pay", n=11_999)


def test_trusted_context_and_attributes_can_have_gaps():
    require("!(11999 in trusted.blocked)")
    with agentotel.trust(blocked=MANY), turn():
        assert not call("pay")
    require("!attributes.flags.contains('banned')")
    with agentotel.run_attributes(flags="a," * 600 + "banned"), turn():
        assert not call("pay")
    require("!has(attributes.banned)")
    with agentotel.run_attributes(**{f"a{n}": n for n in range(64)}, banned=True), turn():
        assert not call("pay")


def test_a_topic_is_found_anywhere_in_a_long_request():
    enforce("topic: legal", "deny: true", head="topics: {legal: [lawsuit]}")
    for request in ("so " * 20_000 + "lawsuit" + " so" * 20_000, LONG + " lawsuit"):
        with agentotel.agent("a", input=request):
            assert not call("pay")


def test_bulky_content_goes_before_facts(monkeypatch):
    monkeypatch.setattr(conversations, "MAX_BYTES", 200_000)
    rules = """
        rules:
          - {name: twice, tools: pay, at_most: 2, enforce: true}
          - {name: limit, tools: pay, require: "args.n <= result('look').total", enforce: true}
          - {name: notes, tools: ship, require: "result('look').notes != 'x'", enforce: true}"""
    agentotel.init(policy=policy(rules))
    for user in range(10):
        with turn(user):
            call("look", {"notes": "n" * 20_000, "total": 5})
            call("pay", n=5)
    gc.collect()
    with turn(0):
        assert [call("ship"), call("pay", n=5), call("pay", n=5)] == [False, True, False]


@pytest.mark.parametrize(
    "rule",
    [
        "at_most: 1",
        "require: \"!called('pay')\"",
        "require: size(calls('p*')) == 0",
        "phases: {open: {}, paid: {starts_after: pay, tools: []}}",
    ],
)
def test_a_forgotten_conversation_is_not_a_new_one(monkeypatch, rule):
    agentotel.init(policy=one_rule(rule, "enforce: true", *["tools: pay"] * ("phases" not in rule)))
    with turn("old"):
        assert call("pay")
    for _ in range(2):
        forget(monkeypatch)
        with turn("old"):
            assert not call("pay")
    with turn("new"):
        assert call("pay")


def test_a_forgotten_conversation_denies_only_rules_on_the_tools_that_it_called(monkeypatch):
    rules = """
        rules:
          - {name: look-first, tools: pay, after: look, enforce: true}
          - {name: once, tools: pay, at_most: 1, enforce: true}"""
    agentotel.init(policy=policy(rules))
    with turn("old"):
        call("look")
    forget(monkeypatch)
    with turn("old"):
        assert [call("pay"), call("look"), call("pay")] == [False, True, True]


def test_loading_the_same_policy_again_keeps_the_past(tmp_path):
    file = tmp_path / "policy.yaml"
    file.write_text("version: 1\nrules: [{name: once, tools: pay, at_most: 1, enforce: true}]")
    ran = []
    for _ in range(2):
        agentotel.init(policy=file)
        with turn("one"):
            ran.append(call("pay"))
    assert ran == [True, False]


def test_a_call_that_pauses_gives_its_approval_back():
    enforce("approved: true")
    with turn():
        agentotel.approval("pay")
        with agentotel.tool("pay", input={}):
            enclosing().step.interruption = "paused"
        assert [call("pay"), call("pay")] == [True, False]


def test_one_conversation_cannot_grow_without_bound(monkeypatch):
    monkeypatch.setattr(memory, "MAX_BYTES", 20_000)
    require("!called('look', {'n': 0})")
    with turn():
        for n in range(100):
            call("look", n=n)
        assert not call("pay")


def test_a_run_that_lost_its_content_counts_each_call_once(monkeypatch):
    monkeypatch.setattr(run, "MAX_BYTES", 0)
    enforce("at_most: 3")
    messages = [{"role": "user", "content": "Pay"}]
    ran = []
    with turn():
        for n in range(5):
            request = {"id": str(n), "function": {"name": "pay", "arguments": "{}"}}
            reply = {"role": "assistant", "tool_calls": [request]}
            with agentotel.model_call("m", messages=messages) as model:
                model.record(reply)
            ran.append(call("pay"))
            text = "ok" if ran[-1] else "Error: denied"
            messages += [reply, {"role": "tool", "tool_call_id": str(n), "content": text}]
    assert ran == [True, True, True, False, False]


def test_a_run_that_lost_its_content_does_not_take_an_opening_yes_for_consent(monkeypatch):
    monkeypatch.setattr(run, "MAX_BYTES", 0)
    enforce("confirmed: true")
    request = {"id": "1", "function": {"name": "pay", "arguments": "{}"}}
    with turn():
        with agentotel.model_call("m", messages=["Yes"]) as model:
            model.record({"role": "assistant", "tool_calls": [request]})
        assert not call("pay")
