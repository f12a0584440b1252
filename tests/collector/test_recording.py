import gzip
import json
from pathlib import Path

import pytest

from tests.collector.support import JSON, agent_run, decode, encode


def recorded(lines):
    return [span for line in lines for span in decode(line, JSON)]


async def test_every_encoding_becomes_one_line(unstarted, tmp_path):
    out = tmp_path / "spans.jsonl"
    await unstarted.start(forward=None, out=out)
    first, second = agent_run(failing=False), agent_run(failing=False)
    indented = json.dumps(json.loads(encode(second, JSON)), indent=2).replace("\n", "\r\n")
    await unstarted.call(encode(first))
    await unstarted.post(gzip.compress(indented.encode("utf-8-sig")), JSON, "gzip")
    await unstarted.post(b"{}", JSON)
    await unstarted.post(b"\n\x00", signal="metrics")
    assert recorded(out.read_text().splitlines()) == first + second
    assert out.stat().st_mode & 0o077 == 0


async def test_a_line_cut_by_a_crash_spoils_no_other(unstarted, tmp_path):
    out = tmp_path / "spans.jsonl"
    out.write_text('{"resourceSp')
    await unstarted.start(out=out)
    await unstarted.post(encode(spans := agent_run(failing=False)))
    cut, *lines = out.read_text().splitlines()
    assert (cut, recorded(lines)) == ('{"resourceSp', spans)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
async def test_a_full_disk_is_retryable(unstarted):
    await unstarted.start(forward=None, out=Path("/dev/full"))
    response = await unstarted.post(encode(agent_run()))
    assert response.status == 503
    assert b"No space left" in response.body
