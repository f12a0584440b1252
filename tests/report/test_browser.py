"""The report in headless Chromium, which conftest.py starts with its offline flags."""

import pytest
from playwright.sync_api import expect

from tests.evaluation.scoring.conftest import LOOK_UP, REFUND, lines, transcript
from tests.evaluation.scoring.conftest import expect as calls
from tests.report.conftest import INVENTED, MARKUP, RUNS

pytestmark = pytest.mark.slow


def test_from_the_overview_to_a_finding_and_the_source_of_an_argument(opened):
    page = opened("analyze")
    page.get_by_role("link", name="Tool hallucination").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("invented")
    step = page.locator(".row", has=page.locator(".finding", has_text="invented-argument"))
    expect(step).to_contain_text("Remedy")
    step.get_by_role("button", name="A-7342").click()
    expect(page.locator(".origin")).to_contain_text("has no source")
    step.get_by_role("button", name="59.9").click()
    expect(page.locator(".origin mark")).to_have_text("59.9")
    page.get_by_role("button", name="Go to #2 get_order").click()
    expect(page.locator(".row.source")).to_be_focused()
    page.go_back()
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")


def test_search_reaches_into_results_and_filters_survive_a_reload(opened):
    page = opened("analyze", view="#runs")
    expect(page.locator(".entry").first).to_contain_text("invented")
    page.get_by_label("Search").fill("NORTHWIND")
    expect(page.locator(".entry")).to_have_count(2)
    page.get_by_label("verdict").select_option("unchecked")
    expect(page.get_by_role("heading", level=1)).to_have_text("healthy")
    page.reload()
    expect(page.locator(".entry")).to_have_count(1)
    page.get_by_label("Search").fill('"no such words"')
    expect(page.get_by_text("No run matches.")).to_be_visible()


def test_by_keyboard_alone(opened):
    page = opened("analyze", runs=[RUNS[0], RUNS[1] | {"task_id": "u"}], view="#runs")
    expect(page.get_by_role("heading", level=1)).to_have_text("invented")
    for key in ("/", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("heading", level=1)).to_have_text("healthy")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".origin")).to_contain_text("A-1001 came from the user")
    page.keyboard.press("Escape")
    expect(page.locator(".origin")).to_have_count(0)


def test_recorded_text_stays_text(opened):
    page = opened("analyze", runs=RUNS[2:])
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator(".row").last).to_contain_text(MARKUP + "\\u{202e}")
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    assert page.locator("img").count() == 0
    assert page.title() == "agentotel analyze: 1 run"


def test_the_theme_follows_the_system_until_it_is_switched_for_good(opened):
    page = opened("analyze")
    body = page.locator("body")
    expect(body).to_have_css("background-color", "rgb(245, 246, 248)")
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", "rgb(15, 18, 24)")
    page.get_by_role("button", name="Light theme").click()
    expect(body).to_have_css("background-color", "rgb(245, 246, 248)")
    page.reload()
    expect(body).to_have_css("background-color", "rgb(245, 246, 248)")


def test_a_long_list_comes_a_page_at_a_time(opened):
    page = opened("analyze", runs=[transcript("Hi.", id=n) for n in range(130)], view="#runs")
    expect(page.locator(".entry")).to_have_count(100)
    page.get_by_role("button", name="Show more (30 left)").click()
    expect(page.locator(".entry")).to_have_count(130)


def test_reliability_has_its_panels_and_leads_to_where_trials_part(opened):
    good = [
        transcript(LOOK_UP, REFUND, "Done.", id=n, outcome="success", confidence=0.9) for n in "abc"
    ]
    bad = transcript(LOOK_UP, INVENTED, "Sorry.", id="d", outcome="failure", confidence=0.2)
    baseline = lines("baseline.jsonl", *good)
    page = opened("reliability", "--min", "pass^2=0.9", "--baseline", baseline, runs=[*good, bad])
    for title in ("Consistency", "Robustness", "Gate failed", "Against the baseline"):
        expect(page.get_by_role("heading", name=title)).to_be_visible()
    for plot in (
        "pass^k. 1: 75%; 2: 50%",
        "Success by depth. 2: 75%",
        "Calibration. confidence 20%",
    ):
        expect(page.get_by_role("img", name=plot)).to_be_visible()
    expect(page.locator("tr", has_text="R_fault")).to_contain_text("Needs")
    page.get_by_role("link", name="1 failing").click()
    expect(page.locator(".row:focus")).to_contain_text("refund")
    expect(page.get_by_role("heading", level=1)).to_have_text("d")


def test_reliability_shows_how_agents_fail_together(opened):
    runs = [transcript(LOOK_UP, "Done.", id=n, outcome=n % 2) for n in range(8)]
    for run in runs:
        run["messages"][1]["name"] = "triage"
        run["messages"][3]["name"] = "refunds" if run["id"] > 3 else "triage"
    page = opened("reliability", runs=runs)
    expect(page.locator(".card", has_text="If independent")).to_contain_text("75%")
    expect(page.locator(".card", has_text="By chance")).to_contain_text("refunds + triage")


def test_an_evaluation_leads_from_a_stage_to_the_step(opened):
    references = lines("references.jsonl", {"task_id": "t", "calls": calls(LOOK_UP, REFUND)})
    page = opened("evaluate", "-r", references, runs=RUNS[:2])
    expect(page.locator(".tile", has_text="Score")).to_contain_text("50%")
    page.get_by_label("result").select_option("argument_values")
    page.get_by_role("link", name="t", exact=True).click()
    page.get_by_role("button", name="Go to #3").click()
    expect(page.locator(".row:focus")).to_contain_text("A-7342")
