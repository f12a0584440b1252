"""The problems of a report's runs, as `triage` would give them."""

from datetime import datetime
from typing import Any

from agentotel.evaluation.triage.problems import Triage, TriagedRun


class Problems:
    """Compares the two latest releases, where the runs are of one service and have times."""

    def __init__(self) -> None:
        self._triage = Triage()
        self._services: set[str | None] = set()
        self._first_runs: dict[str, datetime] = {}

    def add(self, run: TriagedRun) -> None:
        self._triage.add(run)
        version = run.cohort.version
        if version and (started := run.started):
            self._services.add(run.service)
            self._first_runs[version] = min(started, self._first_runs.get(version, started))

    def as_data(self) -> dict[str, Any]:
        releases = sorted(self._first_runs, key=self._first_runs.__getitem__)
        if len(releases) > 1 and len(self._services) == 1:
            # It is set only now, so that the runs of earlier releases are counted too.
            self._triage.compare = releases[-2], releases[-1]
        return self._triage.as_data()
