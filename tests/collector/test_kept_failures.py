from pathlib import Path

import pytest

from agentotel.runs.failure_folder import FailureFolder
from agentotel.runs.files import Recordings
from agentotel.sdk.content.evidence import keep_assembled
from tests.collector.runs import support_run
from tests.collector.support import collect
from tests.stack.support import post

RECORDINGS = Path(__file__).parents[1] / "dialects" / "recordings"


def test_the_command_keeps_failed_runs_with_content_that_it_strips_elsewhere(tmp_path):
    failed = support_run("loop")
    options = ["--keep-failures", tmp_path / "kept", "--strip-content", "--out", tmp_path / "out"]
    with collect(*options) as process:
        post(process.http, support_run() + failed)
        process.terminate()
        assert process.wait(60) == 0
    (run,) = Recordings([str(tmp_path / "kept" / f"{failed[0].trace_id}.jsonl")])
    assert len(list((tmp_path / "kept").iterdir())) == 1
    assert run.findings[0].evidence
    assert run.calls[0].raw_arguments
    assert "gen_ai.tool.call.arguments" not in (tmp_path / "out").read_text()


@pytest.mark.parametrize("emitter", sorted(p.name for p in RECORDINGS.iterdir() if p.is_dir()))
def test_any_emitters_run_is_read_back_with_its_findings_and_calls(emitter, tmp_path):
    def outline(runs):
        return sorted(
            (run.id, run.verdict, sorted(f.id for f in run.findings), [c.name for c in run.calls])
            for run in runs
        )

    folder = FailureFolder(tmp_path)
    failed = [run for run in Recordings([str(RECORDINGS / emitter)]) if run.findings]
    for run in failed:
        keep_assembled(folder, run, {})
    assert folder.wait(60)
    assert outline(Recordings([str(tmp_path)])) == outline(failed)
