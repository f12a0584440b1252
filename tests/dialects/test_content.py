"""The table of content fields covers all that the emitters export."""

import re

import pytest

from agentotel.formats.spans.content import is_content
from tests.dialects import support

SAID = re.compile(r"CUST-\d|ORD-\d|Testy|toy rocket|Example Toys|gateway|Look up one order")


@pytest.mark.parametrize("emitter", support.EMITTERS)
def test_nothing_that_was_said_is_outside_the_content_fields(emitter):
    fields = [
        (event, key, str(value))
        for path in support.recordings_of(emitter)
        if support.scenario(path) != "healthy_long"
        for span in support.spans(path)
        for event, attributes in [("", span.attributes), *span.events]
        for key, value in attributes.items()
    ]
    kept = [(event, key, value) for event, key, value in fields if not is_content(key, event)]
    assert kept
    assert {(event, key) for event, key, value in kept if SAID.search(value)} == set()


@pytest.mark.parametrize(
    "key",
    ["gen_ai.tool.name", "gen_ai.usage.input_tokens", "llm.token_count.prompt", "input.mime_type"],
)
def test_structure_is_not_content(key):
    assert not is_content(key)
