"""Holds a run's steps until it is known to have failed, and then masks them for the folder."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from agentotel.formats.spans import steps
from agentotel.formats.spans.span import Attributes, Span
from agentotel.model import attributes as names
from agentotel.model.faults import guard
from agentotel.model.finding import Finding
from agentotel.model.messages import Message
from agentotel.model.step import Step, StepKind
from agentotel.sdk.content import export
from agentotel.sdk.content import private_tools as privacy
from agentotel.sdk.content.histories import WrittenHistories
from agentotel.sdk.content.masking import Redactor
from agentotel.sdk.declared import private_tools

if TYPE_CHECKING:
    from agentotel.model.run import Run
    from agentotel.runs.failure_folder import FailureFolder

MAX_RUN_CONTENT = 16 * 2**20
MAX_STEPS = 10_000
_MAX_MESSAGES = 1_000_000
_STEP_BYTES = 1024
_MESSAGE_BYTES = 16


class _Held(NamedTuple):
    step: Step
    messages: list[Message] | None
    """A step lets go of its messages as it ends."""
    has_content: bool


class Evidence:
    """The steps of one run. Holding one copies nothing, so a healthy run pays little."""

    def __init__(self, folder: "FailureFolder", redact: Redactor | None) -> None:
        self._folder = folder
        self._redact = redact
        self._held: list[_Held] = []
        self._has_private_call = False
        self._messages = 0

    def hold(self, step: Step, has_content: bool = True) -> int:
        """Return the memory that this takes beside the step's own content."""
        if len(self._held) >= MAX_STEPS and not step.is_root:
            return 0
        if private_tools:
            if step.kind is StepKind.TOOL and step.name in private_tools:
                has_content = False
                self._has_private_call = True
            elif step.is_chat:
                # What is private follows from the order of the calls, so this cannot wait.
                withheld = privacy.withhold(step)
                if withheld != step:
                    self._has_private_call = True
                    step = replace(withheld, partial=True)
        if self._messages > _MAX_MESSAGES and step.input_messages:
            step = replace(step, input_messages=None, partial=True)
        self._held.append(_Held(step, step.input_messages, has_content))
        messages = len(step.input_messages or ())
        self._messages += messages
        return _MESSAGE_BYTES * messages

    def keep(self, run: "Run", resource: Mapping[str, Any], private: bool) -> None:
        """Hand a run with findings to the folder. A `private` one loses what may quote a secret."""
        from agentotel.formats.spans.findings import summary_span
        from agentotel.runs.failure_folder import FailedRun

        service = {key: value for key, value in resource.items() if key.startswith("service.")}
        summary = summary_span(run, service)
        private |= self._has_private_call
        spans = partial(self._spans, run.root, list(run.findings), summary, private)
        problems = frozenset(finding.fingerprint for finding in run.findings)
        size = sum(map(_size, self._held))
        self._folder.add(FailedRun(run.root.trace_id, problems, size, spans))

    def _spans(
        self, root: Step, findings: list[Finding], summary: Span, private: bool
    ) -> Iterator[Span]:
        from agentotel.formats.spans.findings import finding_span

        by_id = {held.step.span_id: held.step for held in self._held}
        for finding in findings:
            evidence = ""
            if not private:
                with guard:
                    evidence = export.clean(finding.evidence, self._redact)
            by_id.setdefault(finding.span_id, replace(root, span_id=finding.span_id))
            yield finding_span(finding, by_id, summary.resource, evidence)
        yield summary
        room = MAX_RUN_CONTENT
        histories = WrittenHistories()
        # Model calls come last, since they repeat what the other steps hold.
        for held in sorted(self._held, key=lambda held: held.step.is_chat):
            # Marked as checked, the run is read back with these findings whatever was masked.
            step = replace(held.step, input_messages=held.messages, checked=True)
            content: Attributes = {}
            if room <= 0:
                step.partial = True
            elif held.has_content:
                content = self._content(step, private, histories)
                room -= sum(len(value) for value in content.values() if isinstance(value, str))
            if step.kind is StepKind.OTHER:  # Its name may be a URL or a query.
                step.name = export.clean(step.name, None)
            yield steps.to_span(step, content, summary.resource)

    def _content(self, step: Step, private: bool, histories: WrittenHistories) -> Attributes:
        content: Attributes = {}
        with guard:  # A redaction hook that fails lets no content out.
            content = export.exportable(step, self._redact, set(), histories)
        if private:
            content.pop(names.ERROR_TEXT, None)
        return content


def keep_assembled(
    folder: "FailureFolder",
    run: "Run",
    resource: Mapping[str, Any],
    redact: Redactor | None = None,
    private: bool = False,
) -> None:
    """Keep a failed run that was put together from spans, and so still has its steps."""
    evidence = Evidence(folder, redact)
    for step in (*run.steps, *run.checks()):
        evidence.hold(step)
    evidence.keep(run, resource, private)


def _size(held: _Held) -> int:
    step = held.step
    texts = (step.input, step.output, step.reply.text if step.reply else None)
    own = sum(len(text or "") for text in texts)
    return _STEP_BYTES + own + _MESSAGE_BYTES * len(held.messages or ())
