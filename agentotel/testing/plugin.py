"""Runs a marked pytest test once for each trial, with fresh fixtures, and reports it once."""

from collections.abc import Generator
from functools import partial
from typing import Any, cast

import pytest
from _pytest.runner import runtestprotocol

from agentotel.evaluation.reliability import gate
from agentotel.testing.runner import Trials, plan
from agentotel.testing.trial import Trial

TRIAL = pytest.StashKey[Trial]()
_PROBLEM = pytest.StashKey[str]()
_CALLED = pytest.StashKey[Trial]()
_NO_OUTCOME = pytest.skip.Exception, pytest.xfail.Exception
_ENDS_THE_SESSION = KeyboardInterrupt, pytest.exit.Exception


class TrialPlugin:
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        marker = item.get_closest_marker("trials")
        if marker is None:
            return None
        options = dict(marker.kwargs)
        try:
            minimums = gate.thresholds(options.pop("require", None) or {})
            trials = plan(options.pop("task", item.nodeid), *marker.args, **options)
        except (TypeError, ValueError, AttributeError) as error:
            item.stash[_PROBLEM] = f"@pytest.mark.trials: {error}"
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for report in _run(item, nextitem, trials, minimums):
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if _PROBLEM in item.stash:
            pytest.fail(item.stash[_PROBLEM], pytrace=False)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, None]:
        trial = item.stash.get(TRIAL, None)
        if trial:
            trial.__enter__()
        called = yield
        if trial and called.excinfo and issubclass(called.excinfo[0], _ENDS_THE_SESSION):
            trial.__exit__(None, None, None)
        elif trial:
            item.stash[_CALLED] = trial

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        """The trial ends here, since unittest and soft assertions fail a test without raising."""
        report: pytest.TestReport = (yield).get_result()
        if (trial := item.stash.get(_CALLED, None)) is None:
            return
        del item.stash[_CALLED]
        trial.error = call.excinfo.value if call.excinfo else None
        judged = not isinstance(trial.error, _NO_OUTCOME)
        # A strict `xfail` reports a pass as a failure.
        failed = trial.error or (report.failed and not item.get_closest_marker("xfail"))
        if judged and (failed or trial.outcome is None):
            trial.record(outcome=not failed)
        trial.__exit__(None, None, None)
        if item.get_closest_marker("trials") is None:
            del item.stash[TRIAL]
            if judged:
                _save(item, Trials([trial]))
            if report.failed and (tree := trial.tree()) not in str(trial.error):
                report.sections.insert(0, ("agent runs", tree))


def _run(
    item: pytest.Item, nextitem: pytest.Item | None, trials: list[Trial], minimums: dict[str, float]
) -> list[pytest.TestReport]:
    rounds: list[list[pytest.TestReport]] = []
    for trial in trials:
        item.stash[TRIAL] = trial
        # Naming the parent as next keeps the fixtures of wider scopes.
        following = nextitem if trial is trials[-1] else cast(pytest.Item, item.parent)
        rounds.append(runtestprotocol(item, log=False, nextitem=following))
        _start_afresh(item)
        if trial.outcome is None or rounds[-1][-1].failed:
            # It was skipped, or a fixture broke: that says nothing of the agent.
            return [*rounds[-1][:-1], _tear_down(item, nextitem, rounds[-1][-1])]
    del item.stash[TRIAL]
    finished = Trials(trials)
    _save(item, finished)
    setup, call, teardown = next((r for r in rounds if not r[1].passed), rounds[-1])
    call.duration = sum(reports[1].duration for reports in rounds)
    return [setup, _verdict(item, call, finished, minimums), teardown]


def _tear_down(
    item: pytest.Item, nextitem: pytest.Item | None, own: pytest.TestReport
) -> pytest.TestReport:
    """Ends the wider fixtures that were kept for trials that will not run."""
    finish = partial(item.session._setupstate.teardown_exact, nextitem)
    outcome = pytest.CallInfo.from_call(finish, "teardown")
    return pytest.TestReport.from_item_and_call(item, outcome) if outcome.excinfo else own


def _start_afresh(item: Any) -> None:
    """Each trial has its own captured output and, for a method, its own `self`."""
    item._report_sections.clear()
    if vars(item).get("_instance") is not None:
        del item._instance
        item._obj = None


def _verdict(
    item: pytest.Item, shown: pytest.TestReport, trials: Trials, minimums: dict[str, float]
) -> pytest.TestReport:
    """A report made the usual way, so that `xfail` and other plugins judge the gate."""

    def hold() -> None:
        if problem := trials.problem(minimums):
            pytest.fail(problem, pytrace=False)

    outcome = pytest.CallInfo.from_call(hold, "call")
    report: pytest.TestReport = item.ihook.pytest_runtest_makereport(item=item, call=outcome)
    report.duration, report.sections = shown.duration, list(shown.sections)
    if report.failed and shown.failed:
        report.sections.insert(0, ("first failing trial", shown.longreprtext))
    return report


def _save(item: pytest.Item, trials: Trials) -> None:
    if path := item.config.getoption("agentotel_out"):
        trials.save(item.config.invocation_params.dir / path, append=True)
