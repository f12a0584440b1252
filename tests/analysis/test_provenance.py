import json

import pytest

import agentotel
from agentotel.formats.spans import findings
from agentotel.runs.table import RunTable
from tests.analysis.hosts import records
from tests.analysis.talk import calls, check, says, system, talk, tool, user

NOTE = [tool("note", value="string"), tool("get_loan", loan_id="string")]
ASK = user("Note it down.")


def basis_of(value, *before):
    run = check(talk(*before, calls("note", "ok", value=value)), NOTE)
    entry = run.provenance()[-1]
    return entry.basis, entry.field


@pytest.mark.parametrize(
    ("value", "before", "expected"),
    [
        ("LN-4021", user("It is ln-4021."), ("user", None)),
        ("2027-05-03", user("On May 3rd."), ("user", None)),
        (1250.5, user("It cost 1,250.50 dollars."), ("user", None)),
        (1250.5, user("Es kostet 1.250,50 Euro."), ("user", None)),
        ("BR-100", system("The branch is BR-100.") + ASK, ("system", None)),
        ("loan_id", ASK, ("schema", None)),
        (
            "LN-4021",
            ASK + calls("get_loan", {"loans": [{"id": "LN-4021"}]}),
            ("result_field", "loans[].id"),
        ),
        (
            "LN-4021",
            ASK + calls("get_loan", "loans:\n- id: LN-4021\n"),
            ("result_field", "loans[].id"),
        ),
        (
            "LN-4021",
            ASK + calls("get_loan", "{'loans': [Loan(id='LN-4021')]}"),
            ("result_field", "loans[].id"),
        ),
        (
            "LN-4021",
            ASK + calls("get_loan", {"ada_reed": {"id": "LN-4021"}}),
            ("result_field", "*.id"),
        ),
        (
            "LN-4021",
            ASK + calls("get_loan", {"text": "She once said that LN-4021 was hers."}),
            ("result_text", "text"),
        ),
        (37.2, user("Three at 12.40 each."), ("computed", None)),
        (19.75, ASK + calls("get_loan", [{"fee": 12.5}, {"fee": 7.25}]), ("computed", None)),
        ("LN-4021", ASK, ("nowhere", None)),
        ("LN-4021", user("It is LN-40210."), ("nowhere", None)),
    ],
)
def test_an_argument_is_traced_to_its_source(value, before, expected):
    assert basis_of(value, before) == expected


def test_ids_and_figures_in_an_answer_are_traced():
    result = calls("get_loan", {"id": "LN-4021", "amount": 12.4})
    run = check(talk(ASK, result, says("LN-4021 costs $12.40, so two cost $24.80.")), NOTE)
    stated = [(entry.value, entry.basis, entry.field) for entry in run.provenance()]
    assert stated == [
        ("LN-4021", "result_field", "id"),
        ("12.40", "result_field", "amount"),
        ("24.80", "computed", None),
    ]


@agentotel.retrieval
def handbook(query: str) -> list[str]:
    return ["Lost cards are reported on form FM-220 at the desk."]


@agentotel.tool
def list_loans() -> dict:
    return {"adareed": {"loans": [{"id": "LN-4021"}]}}


@agentotel.tool
def get_form(loan_id: str, form_id: str) -> str:
    return "blank"


@agentotel.agent
def desk(question: str) -> str:
    handbook(question)
    list_loans()
    get_form("LN-4021", "FM-220")
    return "Use FM-220."


def test_the_sdk_exports_provenance_as_links_and_attributes_without_content(traced):
    desk("My card is lost.")
    span, listing = traced.span("execute_tool get_form"), traced.span("execute_tool list_loans")
    field, document = json.loads(span.attributes["agentotel.provenance"])
    assert field == {
        "tool": "get_form",
        "argument": "loan_id",
        "basis": "result_field",
        "source": f"{listing.context.span_id:016x}",
        "field": "*.loans[].id",
    }
    assert document["basis"] == "document"
    sources = [listing.context, traced.span("retrieval handbook").context]
    assert [link.context for link in span.links] == sources
    assert span.links[0].attributes["agentotel.provenance.argument"] == "loan_id"
    assert [link.context for link in traced.span("run summary").links] == sources[1:]
    for content in (b"adareed", b"LN-4021", b"FM-220"):
        assert content not in traced.exported()


def test_the_processor_writes_provenance_on_the_summary(traced):
    agentotel.init(detect=False, capture_content=True)
    desk("My card is lost.")
    table = RunTable()
    table.add(records(traced), now=0)
    (closed,) = table.close_all(cut_short=False).closed
    summary = findings.summary_span(closed.run, {})
    entries = json.loads(summary.attributes["agentotel.provenance"])
    assert [entry["argument"] for entry in entries] == ["loan_id", "form_id", "id"]
    assert set(summary.links) == {entry["source"] for entry in entries}


def test_an_entity_mapping_is_content_and_a_shortlist_is_not(traced):
    with agentotel.agent("desk"):
        agentotel.entity_mapping("Ada", "MB-100", ["MB-100", "MB-200"], source="directory")
        agentotel.tool_shortlist(["get_form"], ["get_form", "list_loans"])
    assert traced.rules == ["unsettled-pick"]
    assert not any(content in traced.exported() for content in (b"Ada", b"MB-", b"directory"))
    shortlist = traced.span("reasoning tool_shortlist").attributes
    assert shortlist["agentotel.shortlist.offered"] == ("get_form",)


def attribution_of(result, *before, **argument):
    messages = talk(ASK, *before, calls("get_loan", result), calls("note", "ok", **argument))
    return check(messages, NOTE).provenance()[-1]


@pytest.mark.parametrize(
    ("result", "argument", "expected"),
    [
        ({"shelves": 6, "title": "Emma"}, {"amount": 6}, ("nowhere", False)),
        ({"shelves": 6, "fee": 6}, {"amount": 6}, ("result_field", False)),
        ({"due": "2027-06-11", "title": "Emma"}, {"loan_id": 11}, ("nowhere", False)),
        ({"shelf": "ENG274", "title": "Emma"}, {"amount": 274}, ("nowhere", False)),
        ({"fee": 274.5, "title": "Emma"}, {"loan_id": 274}, ("nowhere", False)),
        ({"fee": 31.700000000000003}, {"amount": 31.7}, ("result_field", False)),
        ("We have moved 6 times since then.", {"loan_id": 6}, ("result_text", True)),
        ("She asked us about loan 6 last week.", {"loan_id": 6}, ("result_text", False)),
        ("It is a story of the sea and of ships.", {"branch": "SEA"}, ("result_text", True)),
    ],
)
def test_a_coincidence_is_no_match_or_a_weak_one(result, argument, expected):
    entry = attribution_of(result, **argument)
    assert (entry.basis, entry.weak) == expected


def test_a_value_that_a_tool_gave_back_is_a_weak_match():
    search = calls("search", [{"branch": "SEA", "title": "Emma"}], branch="SEA")
    entry = attribution_of("ok", search, branch="SEA")
    assert (entry.basis, entry.weak) == ("result_field", True)


@pytest.mark.parametrize(
    ("result", "argument", "marked"),
    [
        ('{"due": "2027-11-02", "copies": 11, "id": 11}', {"loan_id": 11}, '"id": [11]'),
        ("due: 2027-11-02\ncopies: 11\nid: '11'\n", {"loan_id": "11"}, "id: '[11]"),
        ('{"a": "On LN-4021 and so on", "id": "LN-4021"}', {"id": "LN-4021"}, '"id": "[LN-4021]'),
        ('{"name": "M\\u00fcller"}', {"name": "Müller"}, '"[M\\u00fcller]'),
        ('{"fee": 31.700000000000003}', {"amount": 31.7}, " [31.700000000000003]"),
    ],
)
def test_the_place_of_a_match_is_in_the_field_that_was_credited(result, argument, marked):
    text, start, end, _ = attribution_of(result, **argument).place()
    assert f"{text[:start]}[{text[start:end]}]".endswith(marked)


def test_an_empty_argument_has_no_source_and_no_place():
    entry = attribution_of({"title": "Emma"}, value="")
    assert (entry.basis, entry.place()) == ("nowhere", None)


def test_a_field_that_fits_is_a_better_source_than_the_same_small_number_in_the_users_words():
    looked_up = calls("get_loan", {"shelf": 7})
    run = check(
        talk(user("I have been waiting 7 days."), looked_up, calls("note", "ok", shelf=7)), NOTE
    )
    assert run.provenance()[-1].basis == "result_field"
