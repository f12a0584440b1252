from tests.cli.conftest import execute, invoke, write

PROGRAM = """
import agentotel

agentotel.init(keep_failures="kept")
runs = []
for number in range(12):
    with agentotel.run_attributes(task_id=number), agentotel.agent("a", input="Refund it.") as step:
        runs.append(agentotel.current_run())
        agentotel.tool(name="refund")(lambda: "Error: declined" if number < 5 else "ok")()
        step.record(output="Done, your refund is on its way.")
for number, run in enumerate(runs):
    agentotel.feedback(run, "failure" if number < 6 else "success")
"""


def test_feedback_is_the_outcome_for_each_command_and_kept_runs_count_once():
    execute("run", "--out", "all.jsonl", write("program.py", PROGRAM))
    files = ("kept", "all.jsonl")

    triage = invoke("triage", *files).stdout
    assert "in 12 runs" in triage
    assert "Of 6 runs marked as failed, 1 had no finding" in triage
    assert "(6/12)" in invoke("reliability", *files).stdout
    assert "from 6 good runs" in invoke("learn", *files).stdout
    assert "6 failed and 6 successful" in invoke("calibrate", "-o", "risk.json", *files).stdout
