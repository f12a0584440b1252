"""Links lead to the runs and steps that they name, and the history brings each view back."""

import json
import re
from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import expect

from tests.cli.conftest import invoke
from tests.cli.test_triage import record as record_release
from tests.evaluation.scoring.conftest import LOOK_UP, REFUND, lines, transcript
from tests.report.conftest import INVENTED, RUNS
from tests.report.recordings import record_trials

pytestmark = pytest.mark.slow

TICKETS = {"task_id": "tickets", "calls": [{"name": "reserve", "arguments": {"seats": 2}}]}
LINKS = """(links) => links.map((link) => ({
    href: link.getAttribute("href"),
    text: link.textContent,
    task: link.closest("tr")?.querySelector("td.key")?.firstChild.textContent,
    parting: link.closest(".parting")?.textContent,
}))"""
VISIT = """async (href) => {
    location.hash = "#overview";
    location.hash = href;
    const main = document.querySelector("main");
    do await new Promise(requestAnimationFrame); while (main.ariaBusy === "true");
    const text = (selector) => main.querySelector(selector)?.textContent ?? "";
    return {
        listed: main.querySelectorAll(".entry").length,
        heading: text(".run header"),
        run: text(".run"),
        step: text(".row.target"),
        at: main.querySelector(".row.target")?.dataset.at,
    };
}"""


def trial(suite, task, number):
    """Suites number their tasks alike, and a run's id is its task's. The first trial fails."""
    call = ("pay", {"to": f"{suite}:{task}:{'bad' if number == 0 else 'good'}"}, "Paid.")
    turns = [LOOK_UP, call, INVENTED] if number == 0 else [LOOK_UP, call]
    labels = {"id": task, "task_id": task, "suite": suite, "trial": number, "outcome": number > 0}
    return transcript(*turns, "That is all.", **labels)


def assert_leads_where_it_says(page, link):
    """Returns the kinds of claim that the link made."""
    shown = page.evaluate(VISIT, link["href"])
    state = dict(parse_qsl(link["href"].partition("?")[2]))
    claims = set()
    assert shown["heading"], link
    if count := re.fullmatch(r"(\d+)(?: runs?| failing)?", link["text"]):
        claims.add("count")
        assert shown["listed"] == int(count[1]), link
    if link["task"]:
        claims.add("step")
        suite, _, task = link["task"].rpartition("/")
        assert f"task id {task} ·" in shown["heading"], link
        assert shown["at"] == state["at"], link
        kind = "good" if link["text"] == "passing" else "bad"
        assert f"{suite}:{task}:{kind}" in shown["step"], link
    if number := re.match(r"Trial (\d+)", link["text"]):
        claims.add("trial")
        assert f"trial {number[1]} ·" in shown["heading"], link
    if "problem" in state and not count:
        claims.add("problem")
        assert link["text"].split(",")[0] in shown["step"], link
    return claims


def test_every_link_of_a_report_finds_the_run_and_step_that_it_names(opened):
    runs = [trial(s, t, n) for n in (1, 0) for s in ("air", "shop") for t in ("task-10", "task-1")]
    page = opened("reliability", runs=runs)
    links = {}
    for view in ("Reliability", "Overview", "Runs"):
        page.locator("nav").get_by_role("link", name=view).click()
        expect(page.locator("main h1")).to_have_text("task-10" if view == "Runs" else view)
        for link in page.locator("main a[href]").evaluate_all(LINKS):
            links[link["href"], link["text"]] = link

    claims = [assert_leads_where_it_says(page, link) for link in links.values()]
    assert set().union(*claims) == {"count", "step", "trial", "problem"}
    assert sum("step" in each for each in claims) == 12


def test_every_task_of_an_evaluation_finds_its_run_and_step(opened):
    tasks = [(suite, task) for suite in ("air", "shop") for task in ("task-10", "task-1")]
    references = [
        {"suite": s, "task_id": t, "calls": [{"name": "pay", "arguments": {"to": "nobody"}}]}
        for s, t in tasks
    ]
    runs = [trial(suite, task, 0) for suite, task in tasks]
    for run in runs:
        del run["messages"][5:7]  # Only the payment is wrong.
    page = opened("evaluate", "-r", lines("references.jsonl", *references), runs=runs)
    links = page.locator("main a[href]").evaluate_all(LINKS)
    assert sum("step" in assert_leads_where_it_says(page, link) for link in links) == 4


def test_a_failing_trial_opens_at_the_turn_that_holds_the_step(opened):
    page = opened("reliability", record_trials(2, 3, 2, 3), runs=None)
    page.get_by_role("link", name="2 failing").click()
    expect(page.locator(".row.target")).to_contain_text("seats 3")
    expect(page.locator(".row.target")).not_to_have_css("box-shadow", "none")
    expect(page.locator(".entry")).to_contain_text(
        ["trial 1 · outcome: failed · turn 2", "trial 3"]
    )
    page.get_by_role("link", name="Open a passing trial").click()
    expect(page.locator(".row.target")).to_contain_text("seats 2")
    page.get_by_role("link", name="Turn 3", exact=True).click()
    expect(page.locator(".timeline")).to_contain_text("Goodbye")
    expect(page.locator(".run header")).to_contain_text(re.compile(r"\d\d:\d\d:\d\d UTC"))
    page.get_by_role("link", name="call-0", exact=True).click()
    expect(page.locator(".entry")).to_have_count(3)


def test_a_failed_task_opens_at_the_turn_that_holds_the_step(opened):
    references = lines("references.jsonl", TICKETS)
    page = opened("evaluate", "-r", references, record_trials(2, 3), runs=None)
    page.locator("tr", has_text="trial 1").get_by_role("link").click()
    expect(page.locator(".row.target")).to_contain_text("seats 3")
    expect(page.locator(".finding.failed mark")).to_have_text(["2", "3"])


def test_a_bookmark_survives_a_report_that_is_written_again(opened):
    page = opened("analyze", view="#runs")
    page.locator(".entry", has_text="healthy").click()
    bookmark = page.evaluate("location.hash")
    opened("analyze", runs=[transcript("Hi."), *reversed(RUNS)], view=bookmark)
    expect(page.get_by_role("heading", level=1)).to_have_text("healthy")
    opened("analyze", runs=RUNS[1:], view=bookmark)
    expect(page.locator(".run")).to_contain_text("is not in this report")


def test_a_tool_leads_to_its_findings_and_a_kind_to_its_tools(opened):
    page = opened("analyze", runs=[RUNS[1], *(transcript(LOOK_UP, REFUND, id=n) for n in "ab")])
    for title in ("By tool", "Findings by kind"):
        page.locator(".card", has_text=title).get_by_role("link", name="refund").first.click()
        expect(page.locator(".entry")).to_contain_text(["invented"])
        expect(page.locator(".entry")).to_have_count(1)
        page.go_back()
    page.locator("tr", has_text="get_order").get_by_role("link", name="3").click()
    expect(page.locator(".entry")).to_have_count(3)


@pytest.mark.parametrize("command", [["analyze"], ["triage", "--compare", "1.0", "1.1"]])
def test_a_report_opens_on_the_problems_of_triage(opened, command):
    files = record_release("1.0", healthy=5, loop=2), record_release("1.1", loop=1, lie=4)
    triaged = invoke("triage", "--format", "json", "--compare", "1.0", "1.1", *files)
    problems = json.loads(triaged.stdout)["problems"]
    page = opened(*command, *files, runs=None)
    rows = page.locator(".card", has_text="From release 1.0 to 1.1").locator("tbody tr")
    expect(rows).to_contain_text([f"{p['change']} {p['severity']} {p['rule']}" for p in problems])
    expect(page.get_by_role("heading", name="Releases")).to_be_visible()
    expect(page.get_by_role("img", name="over time")).to_be_visible()
    for link in page.locator("main a[href]").evaluate_all(LINKS):
        assert_leads_where_it_says(page, link)


def test_a_comparison_leaves_other_releases_out_of_a_problems_runs(opened):
    files = [record_release(version, loop=1) for version in ("1", "2", "3")]
    page = opened("triage", "--compare", "1", "3", *files, runs=None)
    page.get_by_role("link", name="repeated-call").click()
    expect(page.locator(".entry")).to_have_count(2)


def test_back_undoes_one_thing_at_a_time_and_reload_keeps_the_step(opened):
    page = opened("analyze", view="#runs")
    heading = page.get_by_role("heading", level=1)
    page.get_by_label("Search").press_sequentially("kettle")
    expect(page.locator(".entry")).to_have_count(2)
    page.locator(".entry", has_text="healthy").click()
    expect(heading).to_have_text("healthy")
    page.get_by_label("verdict").select_option("failed")
    page.get_by_label("Findings").get_by_role("button").first.click()
    page.reload()
    expect(page.locator(".row.target")).to_contain_text("A-7342")
    page.go_back()
    expect(page.locator(".row.target mark")).to_have_text("kettle")
    page.go_back()
    expect(heading).to_have_text("healthy")
    expect(page.get_by_label("verdict")).to_have_value("")
    page.go_back()
    expect(heading).to_have_text("invented")
    expect(page.get_by_label("Search")).to_have_value("kettle")
    page.go_back()
    expect(page.locator(".entry")).to_have_count(3)


def test_a_view_comes_back_with_its_filter_length_and_place(opened):
    references = lines("references.jsonl", {"task_id": "t", "calls": ["refund"]})
    page = opened("evaluate", "-r", references, runs=[transcript("No.", id=n) for n in range(40)])
    page.get_by_label("result").select_option("failed")
    page.get_by_role("button", name="Show more (15 left)").click()
    last = page.get_by_role("link", name="t", exact=True).last
    last.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("39")
    page.go_back()
    expect(page.get_by_label("result")).to_have_value("failed")
    expect(page.locator("td.key")).to_have_count(40)
    expect(last).to_be_in_viewport()


@pytest.mark.parametrize("width", [1280, 390])
def test_the_step_of_a_long_run_is_on_the_screen_after_a_reload(opened, width):
    calls = [("get_item", {}, f"Item {n}. " * (n % 40)) for n in range(210)]
    page = opened("analyze", runs=[transcript(*calls)])
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate(VISIT, page.evaluate("location.hash") + "&at=%23301")
    page.locator(".row.target").click()
    page.reload()
    expect(page.locator(".row.target")).to_be_in_viewport(ratio=1)
