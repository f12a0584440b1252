import copy
import json

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentotel.formats.dialects import histories, payloads

PROMPT = {"role": "system", "content": "Be brief. " * 500}
ITEMS = st.sampled_from(
    [
        {"role": "user", "content": "Where is it? ],["},
        {"role": "assistant", "content": "Looking."},
        {"type": "function_call", "call_id": "c1", "name": "find", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c1", "output": "here"},
    ]
)


@pytest.mark.parametrize("indent", [None, 1])
@given(st.lists(st.tuples(st.integers(0, 8), st.lists(ITEMS, max_size=3)), max_size=6))
def test_a_history_reads_the_same_whatever_came_before(indent, changes):
    items = []
    for kept, added in changes:
        items = items[:kept] + added
        text = json.dumps([PROMPT, *items], indent=indent)
        assert histories.read("t", text, payloads.messages) == payloads.messages([PROMPT, *items])
        assert histories.read("t", json.loads(text), payloads.messages) == payloads.messages(
            [PROMPT, *items]
        )
        assert histories.read("t", f'{text[:-1]}, {{"role": ]', payloads.messages) is None


@pytest.mark.parametrize("written", [json.dumps, copy.deepcopy])
def test_only_what_is_new_is_read(written):
    counts, items = [], [PROMPT]

    def reader(new, earlier):
        counts.append(len(new))
        return payloads.messages(new, earlier)

    for turn in range(3):
        items += [{"role": "user", "content": str(turn)}]
        histories.read("t", written(items), reader)
    assert counts == [2, 1, 1]


def test_a_history_is_read_whole_however_deep_its_fields():
    deep = {"role": "user", "content": "Hello", "meta": orjson.loads("[" * 1000 + "]" * 1000)}
    assert [each.text for each in histories.read("t", [deep], payloads.messages)] == ["Hello"]


def test_false_is_not_taken_for_the_zero_of_an_earlier_history():
    for value in (0, False):
        items = [{"role": "tool", "tool_call_id": "c1", "content": {"ok": value}}]
        assert histories.read("t", items, payloads.messages) == payloads.messages(items)
