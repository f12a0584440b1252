"""How long the HTML report takes to open, in headless Chromium.

python benchmarks/report_speed.py CORPUS_FOLDER [RUNS]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import corpus
from playwright.sync_api import sync_playwright

OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
REPEATS = 5


def write_report(records: list[corpus.Json], count: int, folder: Path) -> Path:
    runs, report = folder / "runs.jsonl", folder / "report.html"
    with runs.open("w") as file:
        for number, record in enumerate(islice(cycle(records), count)):
            print(json.dumps(record | {"id": f"run-{number}"}), file=file)
    command = [sys.executable, "-m", "agentotel", "analyze", "--html", report, runs]
    subprocess.run(command, check=True, capture_output=True)
    recorded, written = (path.stat().st_size / 1e6 for path in (runs, report))
    print(f"{count:,} runs: {recorded:.0f} MB recorded, a report of {written:.1f} MB")
    return report


def visit(browser, report: Path) -> dict[str, tuple[float, float]]:
    """Seconds on the clock and of the page's CPU, until each result is laid out."""
    page, times = browser.new_page(), {}
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")

    def cpu():
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime")

    def timed(name, act, selector):
        used, start = cpu(), time.perf_counter()
        act()
        page.wait_for_function("s => document.querySelector(s)?.offsetHeight", arg=selector)
        times[name] = time.perf_counter() - start, cpu() - used

    timed("open the report", lambda: page.goto(report.as_uri()), ".tile")
    timed("open a run", lambda: page.click("nav >> text=Runs"), ".timeline")
    timed("first search", lambda: page.fill("input", "zzzz-nowhere"), ".run .empty")
    timed("next search", lambda: page.fill("input", "the"), ".timeline")
    page.close()
    return times


def main() -> None:
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 5000
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = write_report(corpus.load(Path(sys.argv[1])), count, Path(folder))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        visits = [visit(browser, report) for _ in range(REPEATS)]
        browser.close()
    for name in visits[0]:
        clock, cpu = zip(*(times[name] for times in visits), strict=True)
        print(f"{name}: {median(clock):.2f} s (worst {max(clock):.2f}), CPU {median(cpu):.2f} s")
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
