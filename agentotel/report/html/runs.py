"""A report's runs: a short entry for each, and timelines that the page unpacks on demand."""

import gzip
from base64 import b64encode
from collections import Counter
from typing import Any, NamedTuple

from agentotel.model import jsontext
from agentotel.model.finding import Finding
from agentotel.model.run import Run, UncheckedReason
from agentotel.model.step import StepKind
from agentotel.report.html.timeline import Row, Timeline
from agentotel.report.outline import spending

MAX_PACKED_BYTES = 200 * 2**20
_PACK_CHARACTERS = 2**20
_EXCERPT = 160
_LISTED = ("fingerprint", "kind", "rule", "severity", "agent", "tool")


class RunPage(NamedTuple):
    entry: dict[str, Any]
    detail: str
    """The timeline, as JSON."""


def page_of(run: Run) -> RunPage:
    timeline = Timeline(run)
    findings = [_finding(finding, timeline) for finding in run.findings]
    detail = {"rows": timeline.rows, "findings": findings, "unchecked": run.unchecked}
    return RunPage(_entry(run, timeline.rows, findings), jsontext.dump(detail))


class RunPages:
    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []
        self._packs: list[str] = []
        self._open: list[str] = []
        self._open_size = self._packed_size = 0
        self._keys: Counter[str] = Counter()

    def add(self, page: RunPage) -> None:
        entry = page.entry
        self._keys[entry["key"]] += 1
        if (copies := self._keys[entry["key"]]) > 1:  # The same run was given twice.
            entry["key"] += f"-{copies}"
        if self._packed_size < MAX_PACKED_BYTES:
            entry["pack"] = len(self._packs), len(self._open)
            self._open.append(page.detail)
            self._open_size += len(self._open[-1])
            if self._open_size > _PACK_CHARACTERS:
                self._pack()
        self.entries.append(entry)

    def packs(self) -> list[str]:
        """Each is a JSON array of timelines, gzipped, in base64."""
        if self._open:
            self._pack()
        return self._packs

    def _pack(self) -> None:
        packed = gzip.compress(f"[{','.join(self._open)}]".encode(), compresslevel=5, mtime=0)
        self._packs.append(b64encode(packed).decode())
        self._packed_size += len(self._packs[-1])
        self._open, self._open_size = [], 0


def advice() -> dict[str, str]:
    return {why.value: why.advice for why in UncheckedReason}


def _finding(finding: Finding, timeline: Timeline) -> dict[str, Any]:
    index = timeline.row_of.get(finding.span_id)
    row = {} if index is None else timeline.rows[index]
    place = {"row": index, "agent": row.get("agent")}
    return finding.as_dict() | place | {"tool": finding.tool or _tool_of_row(finding, row)}


def _tool_of_row(finding: Finding, row: Row) -> str | None:
    """A name that the model made up is in the evidence alone."""
    if row.get("kind") is StepKind.TOOL:
        return str(row["name"])
    names = [call["name"] for call in row.get("calls", ())]
    quoted = (name for name in names if f"{name}(" in finding.evidence)
    return next(quoted, names[0] if len(set(names)) == 1 else None)


def _entry(run: Run, rows: list[Row], findings: list[dict[str, Any]]) -> dict[str, Any]:
    requests = [r for kind in ("user", "agent") for r in rows if r["kind"] == kind and r["texts"]]
    usage = run.usage
    started = run.started
    return {
        "key": run.key,
        "id": run.id,
        "started": started and started.isoformat(timespec="microseconds"),
        "conversation": run.conversation,
        "version": run.version,
        "outcome": run.outcome,
        "source": run.source,
        "verdict": run.verdict,
        "ending": run.ending,
        "risk": run.risk,
        "request": " ".join(requests[0]["texts"][0][1][:_EXCERPT].split()) if requests else "",
        "steps": sum("place" in row for row in rows),
        "labels": {name: str(value) for name, value in run.labels.items()},
        "spent": spending(usage),
        "tokens": (usage.input_tokens or 0) + (usage.output_tokens or 0),
        "cost": usage.cost,
        "unpriced": usage.unpriced_calls,
        "agents": sorted({row["agent"] for row in rows if "agent" in row}),
        "tools": _tools(run, rows),
        "hides_calls": run.hides_calls,
        "blind": sorted(set(run.unchecked.values())),
        "findings": [{key: finding[key] for key in _LISTED} for finding in findings],
    }


def _tools(run: Run, rows: list[Row]) -> list[tuple[str, int, int]]:
    """Count each tool's calls and failures. Some have no span, and some only a span."""
    spans = [row for row in rows if row["kind"] is StepKind.TOOL]
    calls = Counter(call.name for call in run.calls) | Counter(row["name"] for row in spans)
    failures = Counter(call.name for call in run.calls if call.failed)
    failures |= Counter(row["name"] for row in spans if row.get("failed"))
    return [(name, count, failures[name]) for name, count in calls.items()]
