"""Long runs, large results and odd input."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from agentotel.analysis.engine import MAX_STEPS
from agentotel.analysis.history.sources import Origin, Sources, contains
from agentotel.formats.spans.provenance import entries
from agentotel.model.run import UncheckedReason
from agentotel.model.step import Step, StepKind
from tests.analysis.talk import TOOLS, calls, check, found, says, system, talk, user

PHRASES = """LN-4021 ada@one.example $12.40 1,2,3.4.5 0 1e999 99999999999999999999 2027-13-45 { [ "
    \\u12 \\ud800 Error: done! I couldn't find the book. Could you provide the id? send the it to
    <thinking> ``` 100% rows_1 null - a: 日本語 İ""".split()
texts = st.lists(st.sampled_from(PHRASES), max_size=12).map(" ".join)
scalars = texts | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.none()
keys = st.sampled_from(["loan_id", "to", "amount", "handle", "query", "brief", "error", "", "é"])
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=6
)
names = st.sampled_from([tool["function"]["name"] for tool in TOOLS] + ["", "_", "transfer_to"])
parts = st.one_of(
    texts.map(user),
    texts.map(system),
    st.builds(says, texts, st.sampled_from([None, "desk", "billing"])),
    st.builds(lambda n, r, a: calls(n, r, **a), names, values, st.dictionaries(keys, values)),
)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(parts, min_size=1, max_size=10))
def test_no_conversation_breaks_a_rule_or_puts_content_in_a_message(conversation):
    run = check(talk(*conversation))
    exported = [f.message for f in run.findings] + entries(run.provenance(), "")
    assert not any(content in json.dumps(exported) for content in ("4021", "one.example", "rows_1"))


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.lists(texts, min_size=60, max_size=120), st.sampled_from(PHRASES))
def test_the_index_finds_what_a_scan_finds(results, value):
    sources = Sources(step_limit=400)
    for text in results:
        sources.next_step()
        sources.add(Origin.RESULT, text, Step(StepKind.TOOL, "tool"))
    scanned = [source for source in sources.all if contains(source.folded, value.lower())]
    assert list(sources.holding(value.lower(), len(sources))) == scanned


def pages(count):
    return [calls("search_books", [{"id": f"LN-{n:05}"}], query=str(n)) for n in range(count)]


def test_an_id_from_the_start_of_a_long_run_is_still_known():
    def cancel(loan):
        return check(
            talk(user("Cancel a loan."), *pages(600), calls("cancel_loan", "ok", loan_id=loan))
        )

    assert found(cancel("LN-00123")) == []
    assert found(cancel("LN-77777")) == [("invented-argument", "error")]


def test_a_run_past_the_step_limit_is_unchecked_and_not_clean():
    run = check(talk(user("Find a book."), *pages(MAX_STEPS // 2 + 1), says("Here it is.")))
    assert (run.findings, set(run.unchecked.values())) == ([], {UncheckedReason.LIMIT})


def test_a_flood_from_one_rule_does_not_hide_another():
    flood = [calls("cancel_loan", "Error: no", loan_id=f"LN-{n:05}") for n in range(150)]
    run = check(talk(user("Cancel my loans."), *flood, says("Done.")))
    assert ("false-success", "error") in found(run)
    assert run.unchecked["invented-argument"] is UncheckedReason.LIMIT
