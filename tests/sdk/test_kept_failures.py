import errno
import threading
from pathlib import Path

import pytest
from opentelemetry.sdk.trace import TracerProvider, sampling

import agentotel
from agentotel.runs import failure_folder
from agentotel.runs.files import Recordings


@agentotel.tool
def refund(order_id, code):
    return {"error": code, "detail": "MARK-result", "api_key": "sk-live-abcdef1234567890"}


@agentotel.agent
def support(question, code="card_expired", answer="Done, your refund is on its way."):
    refund("ORD-1001", code)
    with agentotel.model_call("model", messages=[{"role": "user", "content": question}]) as call:
        call.record(answer)
    return answer


def fail(tool_name="refund"):
    with agentotel.agent("support", input="Refund ORD-1001.") as agent:
        with agentotel.tool(tool_name, input={"order_id": "ORD-1001"}) as tool:
            tool.record(output={"error": "no"})
        agent.record(output="Done, your refund is on its way.")
        return agentotel.current_run()[:32]


def kept(folder):
    assert agentotel.flush(60)
    return list(Recordings([str(folder)]))


@pytest.fixture
def folder(traced, tmp_path):
    agentotel.init(keep_failures=tmp_path / "failures")
    return tmp_path / "failures"


def test_only_a_failed_run_is_kept_whole_masked_and_private(traced, folder):
    threads = set()

    def redact(text):
        if "MARK" in text:  # An error code is checked as its step ends.
            threads.add(threading.current_thread())
        return text.replace("Ada", "[name]")

    agentotel.init(redact=redact)
    with agentotel.agent("support", input="Hello") as agent:
        agent.record(output="Hello to you.")
    assert agentotel.flush(60)
    assert not folder.exists()
    with agentotel.run_attributes(tenant="acme"):
        support("Refund ORD-1001 for Ada, MARK-question.")

    (run,) = kept(folder)
    (file,) = folder.iterdir()
    assert file.name == f"{traced.findings[0].trace_id}.jsonl"
    assert (file.stat().st_mode & 0o777, folder.stat().st_mode & 0o777) == (0o600, 0o700)
    assert [f.id for f in run.findings] == [f.id for f in traced.findings]
    assert run.findings[0].evidence
    assert (run.verdict, run.labels, len(run.steps)) == ("failed", {"tenant": "acme"}, 3)
    (chat,) = [step for step in run.steps if step.is_chat]
    assert chat.input_messages[0].text == "Refund ORD-1001 for [name], MARK-question."
    assert "MARK-result" in run.calls[0].result
    assert "abcdef1234567890" not in file.read_text()
    assert "Ada" not in file.read_text()
    assert threading.current_thread() not in threads
    assert b"MARK" not in traced.exported()


def test_private_steps_stay_out_of_the_file(folder):
    @agentotel.tool(capture=False)
    def charge(card):
        raise ValueError(f"bad card {card}")

    @agentotel.retrieval(capture=False)
    def search(query):
        return ["MARK-document"]

    asked = {"id": "1", "function": {"name": "charge", "arguments": '{"card": "MARK-card"}'}}
    with pytest.raises(ValueError, match="bad card"), agentotel.agent("pay", input="Pay."):  # noqa: PT012
        search("MARK-query")
        with agentotel.model_call("model", messages=["Pay."]) as call:
            call.record({"tool_calls": [asked]})
        charge("MARK-card")
    (run,) = kept(folder)
    assert len(run.steps) == 4
    assert "MARK" not in next(folder.iterdir()).read_text()


def test_an_unsampled_run_is_kept_and_runs_of_one_trace_share_a_file(folder):
    provider = TracerProvider(sampling.ALWAYS_OFF, shutdown_on_exit=False)
    agentotel.init(tracer_provider=provider)
    with provider.get_tracer("web").start_as_current_span("request"):
        fail()
        fail()
    assert [run.verdict for run in kept(folder)] == ["failed", "failed"]
    assert len(list(folder.iterdir())) == 1


@pytest.mark.parametrize(("limit", "value"), [("FILES_PER_PROBLEM", 3), ("MAX_BYTES", 40_000)])
def test_a_storm_pushes_out_only_its_own_runs(folder, monkeypatch, limit, value):
    monkeypatch.setattr(failure_folder, limit, value)
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    rare = fail("send_refund")
    storm = [fail() for _ in range(40)]
    ids = {run.id for run in kept(folder)}
    assert {rare, storm[-1]} <= ids
    assert 3 < len(ids) < 12
    assert ids == {rare, *storm[1 - len(ids) :]}
    assert (folder / "notes.txt").exists()


def test_a_full_disk_costs_one_warning_and_leaves_no_file(folder, monkeypatch, caplog):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(failure_folder.os, "utime", full)
        fail()
        fail()
        assert agentotel.flush(60)
    assert caplog.text.count("No space left on device") == 1
    assert list(folder.iterdir()) == []
    later = fail()
    assert [run.id for run in kept(folder)] == [later]


def test_workers_share_the_folder_and_its_bound(program, tmp_path):
    program(f"""
        import multiprocessing, sys
        sys.path.append({str(Path(__file__).parents[2])!r})
        from agentotel.runs import failure_folder
        from tests.sdk.test_kept_failures import fail

        failure_folder.FILES_PER_PROBLEM = 5
        agentotel.init(keep_failures={str(tmp_path / "kept")!r})
        fail("first_refund")
        with multiprocessing.get_context("fork").Pool(3) as pool:
            pool.map(fail, ["refund"] * 30 + ["send_refund"])
        fail("last_refund")
    """)
    recordings = Recordings([str(tmp_path / "kept")])
    tools = sorted(run.findings[0].tool for run in recordings)
    assert tools == ["first_refund", "last_refund", *["refund"] * 5, "send_refund"]
    assert not recordings.bad_input


def test_capturing_findings_exports_their_evidence_and_nothing_else(traced):
    agentotel.init(capture_content="findings")
    support("Refund ORD-1001, MARK-question.")
    assert traced.span("finding false-success").attributes["agentotel.finding.evidence"]
    assert b"MARK-question" not in traced.exported()
    assert b"abcdef1234567890" not in traced.exported()
    traced.exporter.clear()
    agentotel.init(capture_content=False)
    support("Refund ORD-1001.")
    assert "agentotel.finding.evidence" not in traced.span("finding false-success").attributes
