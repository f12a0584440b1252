import pytest

from agentotel.text import tool_results


@pytest.mark.parametrize(
    "result", ["java.io.IOException", "Faraday::TimeoutError: 30s", "ApiError 409: taken"]
)
def test_an_exceptions_qualified_name_is_a_failure(result):
    assert tool_results.is_failure(result)


@pytest.mark.parametrize(
    ("result", "refused"),
    [
        ('{"fieldErrors": [{"field": "isbn"}], "loan": null}', True),
        ('{"fieldErrors": [], "loan": {"due": "May"}}', False),
        ('{"errcode": 17}', True),
        ('{"errcode": 0, "errmsg": "ok"}', False),
        ('{"code": 7001, "message": "renewal rejected"}', True),
    ],
)
def test_a_write_that_answers_with_errors_was_refused(result, refused):
    assert tool_results.write_was_refused(result, "renew_loan", "{}") is refused


def test_a_tool_of_unknown_effect_is_refused_only_by_a_bare_state():
    assert tool_results.is_bare_refusal('{"status": "declined"}', "top_up", "{}")
    assert not tool_results.is_bare_refusal('{"id": "P-1", "status": "declined"}', "payment", "{}")
