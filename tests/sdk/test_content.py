import contextlib
import dataclasses
import json
import threading

import pytest

import agentotel
from agentotel.sdk.content.capping import MAX_VALUE_BYTES
from tests.sdk.chats import ask, looping_run, offer, request, result

# Made up, and put together here so that secret scanners leave the file alone.
KEY = "sk-" + "madeup0123456789abcdef"
SECRET = "hunter2hunter2"


@pytest.fixture
def traced(traced):
    agentotel.init(capture_content=True)
    return traced


@pytest.fixture
def captured(traced):
    """What is exported when a tool returns a value."""

    def capture(value):
        assert agentotel.tool(lambda: value)() is value
        return traced.steps[-1].attributes["gen_ai.tool.call.result"]

    return capture


def test_awkward_arguments_become_placeholders_untouched(traced):
    @dataclasses.dataclass
    class Node:
        next: object = None

    class Client:
        lock = threading.Lock()

        def __repr__(self):
            raise AssertionError("the application's code was run")

    circle, node, numbers, wide = {}, Node(), (n for n in range(3)), []
    circle["self"], node.next = circle, node
    for _ in range(30):
        wide = [wide] * 10
    agentotel.tool(lambda *values: None)(circle, node, Client(), numbers, wide)
    recorded = json.loads(traced.steps[0].attributes["gen_ai.tool.call.arguments"])["values"]
    assert recorded[:4] == [{"self": "<dict>"}, {"next": "<Node>"}, "<Client>", "<generator>"]
    assert traced.steps[0].attributes["agentotel.step.partial"]
    assert list(numbers) == [0, 1, 2]


@pytest.mark.parametrize(
    "value",
    [
        {"password": SECRET},
        {"headers": {"X-Api-Key": SECRET}},
        {"slack_bot_token": SECRET},
        {"clean": [{"id": 1}], "deep": [{"a": [{"b": [{"pwd": SECRET}]}]}]},
        [("Authorization", SECRET)],
        {"body": json.dumps({"client_secret": SECRET})},
        f"postgres://app:{SECRET}@db/shop",
        f"redis://:{SECRET}@cache",
        f"https://example.com/?key={SECRET}&page=2",
        f"Authorization: Bearer {SECRET}",
        f"Authorization: Token {SECRET}",
        json.dumps({"url": f"amqp://app:{SECRET}@queue"}).replace("/", r"\/"),
        f"AKIA0123456789ABCDEF and eyJ{SECRET}.{SECRET}.{SECRET}",
        f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n-----END PRIVATE KEY-----",
        f"ghp_{SECRET}{SECRET}",
        f"DB_PASSWORD={SECRET}",
        f"password = {SECRET}",
        str({"api_key": SECRET}),
        {f"sk-{SECRET}{SECRET}": 1},
    ],
)
def test_credentials_are_masked(captured, value):
    assert SECRET not in captured(value)
    assert "[masked]" in captured(value)


def test_a_key_is_masked_on_every_path(traced):
    @agentotel.tool
    def call(headers):
        raise PermissionError(f"rejected {KEY}")

    with agentotel.trust(key=KEY), pytest.raises(PermissionError), agentotel.agent(input=KEY):  # noqa: PT012
        looping_run(KEY)
        ask([f"Use {KEY}"], request("call", {"with": KEY}), [offer("call") | {"description": KEY}])
        call({"x-anything": KEY})
    assert "agentotel.finding.evidence" in traced.span("finding repeated-call").attributes
    assert traced.span("execute_tool call").status.description == "rejected [masked]"
    assert KEY.encode() not in traced.exported()


def test_masking_leaves_harmless_values(captured):
    harmless = {
        "methods": ["password", "api_key", "bearer token"],
        "authorization": ["password", "oauth2"],
        "next_page_token": "abc123",
        "max_tokens": 5,
        "advice": "Reset your password: follow the link. Basic understanding helps.",
    }
    masked = json.loads(captured(harmless | {"secret": SECRET}))
    assert masked == harmless | {"secret": "[masked]"}


@pytest.mark.parametrize(
    "value",
    [{"id": 7, "text": "語" * 500_000}, [{"row": n, "text": "x" * 200} for n in range(20_000)]],
    ids=["long text", "many rows"],
)
def test_a_large_value_is_capped_as_valid_json(traced, captured, value):
    text = captured(value)
    assert 1000 < len(text.encode()) <= MAX_VALUE_BYTES
    assert type(json.loads(text)) is type(value)
    assert traced.steps[0].attributes["agentotel.step.partial"]


def test_an_image_is_replaced_by_its_type_and_size(traced, captured):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 8_000_000}}
    ask([{"role": "user", "content": [image, {"type": "text", "text": "What is it?"}]}], "A cat")
    (message,) = json.loads(traced.steps[0].attributes["gen_ai.input.messages"])
    assert [p["content"] for p in message["parts"]] == ["What is it?", "image/png, 6000000 bytes"]
    assert captured("data:image/gif;base64," + "A" * 400) == "[image/gif, 300 bytes]"


def test_half_an_emoji_costs_only_itself(traced, captured, caplog):
    broken, mended = "日本語\ud83d", "日本語\ufffd"
    assert captured(broken) == mended
    assert json.loads(captured({broken: broken})) == {mended: mended}
    with agentotel.run_attributes(conversation_id=broken, **{broken: broken}):
        with pytest.raises(OSError, match="日本語"), agentotel.agent(broken, input=broken):
            raise OSError(broken)
        with agentotel.model_call(broken, messages=[broken], provider=broken) as call:
            call.record(broken, finish_reason=broken)
    assert traced.span(f"invoke_agent {mended}").status.description == mended
    assert mended.encode() in traced.exported()
    assert [record for record in caplog.records if record.name != "agentotel"] == []


def test_the_redaction_hook_sees_values_keys_and_numbers(captured):
    agentotel.init(redact=lambda text: text.replace("alice", "NAME").replace("4111", "CARD"))
    value = {"alice": {"role": "alice", "card": 41110000, "count": 2}}
    redacted = {"NAME": {"role": "NAME", "card": "CARD0000", "count": 2}}
    assert json.loads(captured(value)) == redacted


def test_the_redaction_hook_cannot_break_the_message_format(traced):
    agentotel.init(redact=lambda _: "gone")
    ask(["Hi"], "Hello")
    assert json.loads(traced.steps[0].attributes["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": "gone"}]}
    ]


def test_a_failing_redaction_hook_lets_nothing_out(traced, caplog):
    agentotel.init(redact=int, strict=False)
    looping_run("private")
    assert len(traced.steps) == 4
    assert b"private" not in traced.exported()
    assert "ValueError" in caplog.text
    assert "private" not in caplog.text


def test_a_private_tool_is_withheld_from_messages_evidence_and_errors(traced):
    @agentotel.tool(capture=False)
    def payroll(person):
        agentotel.retrieval(lambda query: [])(person)
        raise LookupError(person)

    asked = request("payroll", {"person": "private"})
    with pytest.raises(LookupError), agentotel.agent(input="public"):  # noqa: PT012
        for _ in range(3):
            with contextlib.suppress(LookupError):
                payroll("private")
        ask(["public"], asked, [offer("payroll")])
        ask(["public", asked, result("private")], "Hello", [offer("payroll")])
        payroll("private")
    assert b"public" in traced.exported()
    assert b"private" not in traced.exported()
    assert "agentotel.finding.evidence" not in traced.span("finding repeated-call").attributes


def test_a_private_agent_covers_its_steps_and_findings(traced):
    with agentotel.agent(capture=False):
        looping_run("private")
    assert "repeated-call" in traced.rules
    assert b"private" not in traced.exported()


def test_one_tool_can_be_captured_alone(traced):
    agentotel.init(capture_content=False)
    with agentotel.trust(user="private"), agentotel.agent(input="private"):
        agentotel.tool(capture=True)(lambda city: "sunny")("public")
    assert b"public" in traced.exported()
    assert b"private" not in traced.exported()
