"""CPU for each step of a short run and of a long one."""

import json
import time

from agentotel.analysis.recorded import check_transcript
from agentotel.formats import dialects, transcript
from agentotel.formats.spans import findings, steps
from agentotel.runs.table import RunTable
from benchmarks.throughput.commands import made_up_run

SHORT, LONG = 50, 5000
_SPANS_A_REQUEST = 10


def _as_transcript(record):
    line = json.dumps(record)

    def check():
        read = transcript.read(json.loads(line), "run")
        return check_transcript(read.id, read.steps)

    return check


def _as_spans(record, ours=True):
    """Each model call names the response before it, so spans do not grow with the history."""
    run = transcript.read(record, "run").steps
    for number, step in enumerate(run, 1):
        step.run_id, step.sequence = "root", number
        step.finish_reason = "stop" if step.is_chat else None
    spans = [steps.to_span(step, steps.content(step), {}) for step in run]
    for span in () if ours else spans:
        span.scope = "another.vendor"
        span.attributes = {k: v for k, v in span.attributes.items() if "agentotel" not in k}

    def check():
        table = RunTable()
        for start in range(0, len(spans), _SPANS_A_REQUEST):
            table.add(map(dialects.read, spans[start : start + _SPANS_A_REQUEST]), now=0)
        (closed,) = table.close_all(cut_short=False).closed
        findings.summary_span(closed.run, closed.resource)
        return closed.run

    return check


FORMS = {
    "A transcript": _as_transcript,
    "Live spans, ours with `detect=False`": _as_spans,
    "Live spans, another vendor's": lambda record: _as_spans(record, ours=False),
}


def microseconds_a_step(form, length):
    check = FORMS[form](made_up_run(0, length // 2 - 1)[0])
    start = time.process_time()
    for _ in range(LONG // length):
        run = check()
        assert (len(run.steps), run.findings, run.unchecked) == (length, [], {}), form
    return (time.process_time() - start) / LONG * 1e6
