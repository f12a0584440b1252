"""What was asked for is on the screen: a match, a source, a difference, a number."""

import pytest
from playwright.sync_api import expect

from tests.cli.conftest import invoke
from tests.evaluation.reliability.records import record, records
from tests.evaluation.scoring.conftest import LOOK_UP, lines, transcript
from tests.report.recordings import record_trials

pytestmark = pytest.mark.slow


def test_the_mark_is_on_the_field_that_is_named(opened):
    files = [{"note": "🙂", "changed": "2024-11-02", "size": 11, "file_id": 11}]
    calls = ("list_files", {}, files), ("delete_file", {"file_id": 11}, "Deleted.")
    page = opened("analyze", runs=[transcript(*calls)])
    page.get_by_role("button", name="11", exact=True).click()
    expect(page.locator(".origin code")).to_have_text("[0].file_id")
    mark = page.locator(".origin mark")
    assert mark.evaluate("mark => mark.previousSibling.data").endswith('"file_id": ')
    expect(mark).to_have_text("11")


def test_a_weak_match_says_so_and_each_argument_has_its_own_source(opened):
    calls = ("get_stock", {}, {"shelf": 7}), ("order", {"shelf": 7, "boxes": 7}, "Ordered.")
    page = opened("analyze", runs=[transcript(*calls)])
    page.locator(".argument", has_text="shelf").get_by_role("button").click()
    expect(page.locator(".origin")).to_contain_text("7 came from a field of a result, shelf")
    page.locator(".argument", has_text="boxes").get_by_role("button", name="weak match").click()
    expect(page.locator(".origin")).to_contain_text("7 possibly came from a field")
    expect(page.locator(".origin")).to_contain_text("may be a coincidence")


def test_a_source_opens_on_the_screen(opened):
    arguments = {"order_id": "A-1001"} | {f"line{n}": "word " * 20 for n in range(60)}
    page = opened("analyze", runs=[transcript(*[LOOK_UP] * 8, ("note", arguments, "Saved."))])
    value = page.get_by_role("button", name="A-1001", exact=True).last
    value.evaluate("value => value.scrollIntoView({block: 'end'})")
    value.click()
    expect(page.locator(".origin")).to_be_in_viewport(ratio=1)


def test_search_reads_escapes_and_shows_and_unfolds_what_matched(opened):
    result = {"history": "Nothing new. " * 80, "owner": "Müller"}
    found = transcript(*[LOOK_UP] * 12, ("get_owner", {}, result))
    page = opened("analyze", runs=[transcript("Hi."), found], view="#runs")
    page.get_by_label("Search").fill("müller")
    expect(page.locator(".entry mark")).to_have_text(["Müller"])
    expect(page.locator(".row.target mark")).to_have_text("Müller")
    expect(page.locator(".row.target mark")).to_be_in_viewport()


def test_a_quoted_search_is_exact(opened):
    runs = [transcript("Hi.", id=name) for name in ("task-10", "task-1", "subtask-1")]
    page = opened("analyze", runs=runs, view="#runs?q=task-1")
    expect(page.locator(".entry")).to_have_count(3)
    page.get_by_label("Search").fill('"task-1"')
    expect(page.locator(".entry")).to_have_count(1)
    expect(page.get_by_role("heading", level=1)).to_have_text("task-1")


def test_search_finds_a_conversation(opened):
    page = opened("analyze", record_trials(2, 2), runs=None, view="#runs?q=call-1")
    expect(page.locator(".entry mark")).to_have_text(["call-1"] * 3)


def test_long_arguments_show_where_they_differ(opened):
    def booking(bags):
        legs = [{"flight": f"XY{number}"} for number in range(60)]
        return [("book", {"legs": legs, "extras": {"bags": bags}})]

    runs = [record(calls=booking(1)), record(calls=booking(1)), record("t", False, booking(4))]
    page = opened("reliability", runs=runs)
    expect(page.locator(".parting mark")).to_have_text(["4", "1"])
    assert "failing book(… extras.bags: 4)" in invoke("reliability", "runs.jsonl").stdout


def test_a_long_value_is_shown_near_its_difference_from_the_reference(opened):
    sent, wanted = ({"path": "folder/" * 200 + name} for name in ("old.txt", "new.txt"))
    reference = {"task_id": "t", "calls": [{"name": "delete_file", "arguments": wanted}]}
    runs = [transcript(("delete_file", sent, "Deleted."))]
    page = opened("evaluate", "-r", lines("references.jsonl", reference), runs=runs, view="#runs")
    expect(page.locator(".finding.failed mark")).to_have_text(["new.txt", "old.txt"])


def test_each_step_of_several_agents_says_whose_it_is(opened):
    run = transcript(LOOK_UP, "Done.")
    run["messages"][1]["name"] = "triage"
    run["messages"][3]["name"] = "refunds"
    page = opened("analyze", runs=[run])
    expect(page.locator(".row.good .owner")).to_have_text("triage")
    expect(page.locator(".row").last.locator(".owner")).to_have_text("refunds")


def test_a_plot_keeps_all_its_numbers(opened):
    page = opened("reliability", runs=records("t", "1" * 19 + "0"))
    plot = page.get_by_role("img", name="pass^k")
    assert plot.locator(".reading").count() == plot.locator("circle").count() > 8


@pytest.mark.parametrize(("width", "height"), [(390, 844), (844, 390), (932, 430)])
def test_on_a_phone_reasons_have_width_and_the_list_has_height(opened, width, height):
    references = lines("references.jsonl", {"task_id": "t", "calls": ["refund"]})
    page = opened("evaluate", "-r", references, runs=[transcript("No.", id=n) for n in range(9)])
    page.set_viewport_size({"width": width, "height": height})
    assert page.locator('td[data-heading="Why"]').first.bounding_box()["width"] > 200
    page.get_by_role("link", name="Runs", exact=True).click()
    expect(page.locator(".entry").first).to_be_in_viewport(ratio=0.9)
    assert page.locator(".results").bounding_box()["height"] > 150
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.locator(".entry").nth(1).click()
    expect(page.get_by_role("heading", level=1)).to_be_in_viewport()
