from contextlib import suppress

import pytest

import agentotel

CODE = "agentotel.step.error_code"


def code_of(traced, result, question="Charge my card.", reference="R-1", **options):
    @agentotel.tool(**options)
    def charge(reference: str):
        if isinstance(result, Exception):
            raise result
        return result

    with agentotel.agent("billing", input=question), suppress(ConnectionError):
        charge(reference)
    return traced.span("execute_tool charge").attributes.get(CODE)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (ConnectionResetError("Ada's bank hung up"), "ConnectionResetError"),
        ({"error": "declined", "code": "card_expired"}, "card_expired"),
        ({"error": {"code": "RATE_LIMITED", "message": "Slow down, Ada"}}, "RATE_LIMITED"),
        ({"errors": [{"message": "no", "extensions": {"code": "FORBIDDEN"}}]}, "FORBIDDEN"),
        ({"error": "insufficient_funds"}, "insufficient_funds"),
        ({"error": "no table", "errorCode": "ORA-00942"}, "ORA-00942"),
        ({"error": "The service is down", "status": 503}, "503"),
        ("Error: HTTP 429 from the bank of Ada", "429"),
        ({"exit_code": 127, "stderr": "ada: command not found"}, "exit_127"),
        ("KeyError: 'ada'", "KeyError"),
        ({"error": "The card of Ada has expired"}, None),
        ({"error": "ada"}, None),
        ({"error": "declined", "code": "Ada has no money"}, None),
        ({"error": "declined", "code": "ada@example.org"}, None),
        ({"error": "declined", "code": "483920"}, None),
        ({"error": "declined", "code": "sk_live_4eC39HqLyjWDarjtT1"}, None),
        ({"charged": True, "code": "approved"}, None),
    ],
)
def test_a_failed_call_has_a_code_and_never_free_text(traced, result, expected):
    assert code_of(traced, result) == expected


def test_a_token_from_the_prompt_is_no_code(traced):
    result = {"error": "unknown voucher", "code": "SPRING_SALE"}
    assert code_of(traced, result, question="Use my voucher spring_sale.") is None


def test_a_token_from_an_argument_is_no_code(traced):
    result = {"error": "unknown voucher", "code": "SPRING_SALE", "status": 404}
    assert code_of(traced, result, reference="SPRING_SALE") == "404"


def test_a_private_tool_gives_no_token(traced):
    assert code_of(traced, {"error": "declined", "code": "card_expired"}, capture=False) is None


def test_a_token_that_the_hook_redacts_is_no_code(traced):
    agentotel.init(redact=lambda text: text.replace("ada_lovelace", "[name]"))
    assert code_of(traced, {"error": "no", "code": "ada_lovelace", "status": 404}) == "404"


def test_a_class_that_is_named_after_data_gives_its_base(traced):
    made = type("AdaLovelaceError", (ConnectionError,), {})
    assert code_of(traced, made()) == "ConnectionError"
    assert traced.span("execute_tool charge").attributes["error.type"] == "ConnectionError"


@pytest.mark.parametrize(("reference", "expected"), [("R-1", "AdaError"), ("AdaError", None)])
def test_a_class_in_a_result_is_no_code_if_it_was_an_argument(traced, reference, expected):
    assert code_of(traced, "AdaError: no such card", reference=reference) == expected
