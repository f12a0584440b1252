import gzip
from pathlib import Path

import pytest
import requests

from agentotel.analysis.risk_model import RiskModel
from agentotel.runs.files import Recordings
from tests.cli.test_own_rules import RULE_FILE
from tests.collector.runs import support_run
from tests.collector.support import collect
from tests.stack.support import post


@pytest.mark.parametrize("rules", ["own.py", "[own.py]"])
def test_rules_and_a_risk_model_come_from_the_config_file(tmp_path, rules):
    (tmp_path / "own.py").write_text(RULE_FILE.replace("> 100", "< 100"))
    (tmp_path / "risk.json").write_text(RiskModel(0, {}, {}).as_text())
    (tmp_path / "c.yaml").write_text(f"rules: {rules}\nrisk-model: risk.json\nout: out.jsonl\n")
    with collect("--config", "c.yaml", "--strip-content", cwd=tmp_path) as process:
        post(process.http, support_run())
        process.terminate()
        assert process.wait(60) == 0
    (run,) = Recordings([str(tmp_path / "out.jsonl")])
    assert "large-refund" in {finding.rule for finding in run.findings}
    assert '"agentotel.run.risk","value":{"doubleValue":0.5}' in (
        (tmp_path / "out.jsonl").read_text().replace(" ", "")
    )


def test_a_run_that_was_checked_and_then_stripped_still_counts_as_checked(tmp_path):
    recording = Path(__file__).parents[1] / "dialects/recordings/otel-openai/healthy.jsonl.gz"
    with collect("--strip-content", "--out", tmp_path / "out.jsonl") as process:
        for line in gzip.decompress(recording.read_bytes()).splitlines():
            if b"resourceSpans" in line:
                headers = {"content-type": "application/json"}
                requests.post(f"http://{process.http}/v1/traces", line, headers=headers, timeout=30)
        process.terminate()
        assert process.wait(60) == 0
    (whole,) = Recordings([str(recording)])
    (stripped,) = Recordings([str(tmp_path / "out.jsonl")])
    assert stripped.unchecked == whole.unchecked
    assert "false-success" not in stripped.unchecked
