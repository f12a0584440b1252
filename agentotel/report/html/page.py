"""Fills the template. Recorded text goes in as data only, and the page may request nothing."""

import os
import tempfile
from base64 import b64encode
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from agentotel.evaluation.reliability.result import METRICS
from agentotel.evaluation.triage.problems import TriagedRun, triaged
from agentotel.model import jsontext
from agentotel.model.run import Run
from agentotel.report.html.problems import Problems
from agentotel.report.html.runs import RunPage, RunPages, advice, page_of
from agentotel.version import __version__

_ASSETS = files(__package__) / "assets"
_STYLES = ("base.css", "runs.css", "charts.css")
_SCRIPTS = (
    "dom.js",
    "store.js",
    "history.js",
    "search.js",
    "filters.js",
    "charts.js",
    "problems.js",
    "overview.js",
    "origin.js",
    "related.js",
    "timeline.js",
    "runs.js",
    "reliability.js",
    "evaluation.js",
    "main.js",
)


class ReportedRun(NamedTuple):
    """What a report needs of a run."""

    page: RunPage
    triaged: TriagedRun


def reported(run: Run) -> ReportedRun:
    return ReportedRun(page_of(run), triaged(run))


class Report:
    def __init__(self, command: str) -> None:
        self._command = command
        self._runs = RunPages()
        self._problems = Problems()

    @property
    def is_empty(self) -> bool:
        return not self._runs.entries

    def add(self, run: ReportedRun) -> None:
        self._runs.add(run.page)
        self._problems.add(run.triaged)

    def write(self, path: Path, **panels: Any) -> None:
        """`triage`, `reliability` and `evaluation` take what those commands print as JSON.

        The file holds content, so only its owner can read it. It appears whole or not at all.
        """
        path = path.resolve()
        descriptor, partial = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
        try:
            with open(descriptor, "w", encoding="utf-8", newline="\n") as file:
                file.writelines(self._pieces(panels))
            os.replace(partial, path)
        finally:
            Path(partial).unlink(missing_ok=True)

    def _pieces(self, panels: dict[str, Any]) -> Iterator[str]:
        style, script = _joined(_STYLES), _joined(_SCRIPTS)
        head, tail = _joined(["page.html"]).split("$data")
        yield Template(head).substitute(
            style=style, style_hash=_digest(style), script_hash=_digest(script)
        )
        data = {
            "command": self._command,
            "version": __version__,
            "written": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
            "advice": advice(),
            "metrics": {name: metric._asdict() for name, metric in METRICS.items()},
            "runs": self._runs.entries,
            "triage": self._problems.as_data(),
            **panels,
        }
        # With no `<`, nothing recorded can end the element or open a comment.
        text = jsontext.dump(data).replace("<", "\\u003c")
        yield f'<script type="application/json" id="data">{text}</script>\n'
        for number, pack in enumerate(self._runs.packs()):
            yield f'<script type="application/gzip" id="pack-{number}">{pack}</script>\n'
        yield Template(tail).substitute(script=script)


def _joined(names: Iterable[str]) -> str:
    return "\n".join((_ASSETS / name).read_text("utf-8") for name in names)


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
