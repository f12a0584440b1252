"""Runs an unchanged program and records it: `python -P -m agentotel.sdk.launch OUT PROGRAM`."""

import os
import runpy
import sys
from functools import partial
from types import ModuleType, TracebackType
from typing import Any

from opentelemetry.sdk.resources import Resource

from agentotel.formats.otlp import otlp_json, otlp_proto
from agentotel.formats.spans.span import Attributes, Span
from agentotel.model.faults import logger
from agentotel.sdk import runtime, settings
from agentotel.sdk.api import lifecycle
from agentotel.sdk.child import RECORDING_PREFIX
from agentotel.sdk.export import variables
from agentotel.sdk.patching import instrument

_RECORDING = "AGENTOTEL_RECORDING"
_usual_hook = sys.excepthook


def _append(descriptor: int, resource: Attributes, span: Span) -> None:
    """One unbuffered write for each span, so that a killed or forked program loses none."""
    named = runtime.active and runtime.active.settings.service_name
    span.resource = resource | {"service.name": named} if named else resource
    os.write(descriptor, otlp_json.line(otlp_proto.write([span])))


def _record_to(path: str, enforcement: dict[str, Any]) -> None:
    # The recording is the destination, unless the variables name another one too.
    export = bool(variables.otlp("traces", "ENDPOINT") or os.environ.get("OTEL_TRACES_EXPORTER"))
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
    resource = dict(Resource.create().attributes)
    lifecycle.configure(export=export, **enforcement).recorder = partial(
        _append, descriptor, resource
    )
    instrument(None)
    # The findings are shown afterwards, so only our other warnings are logged.
    logger.addFilter(lambda record: not hasattr(record, "agentotel_finding_id"))


def _print_crash(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
    """Print the traceback that the program would have had without us."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename in (__file__, "<frozen runpy>"):
        frames = frames.tb_next
    _usual_hook(kind, error.with_traceback(frames), frames)


def _run_script(path: str) -> None:
    """Unlike `runpy.run_path`, this leaves `__main__` in place for threads and exit handlers."""
    program = sys.modules["__main__"] = ModuleType("__main__")
    program.__file__ = os.path.abspath(path)
    with open(path, "rb") as file:
        code = compile(file.read(), program.__file__, "exec")
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    exec(code, vars(program))


def join_recording() -> None:
    """Records this interpreter, unless it has outlived the recording."""
    path = os.environ[_RECORDING]
    analysis = settings.set_up_analysis(None, None, None)
    enforcement = settings.enforcement(None, None, None)
    if os.path.exists(path) and not settings.disabled(bool(enforcement)):
        _record_to(path, enforcement | analysis)


def _follow_children(path: str) -> None:
    """Sets the variables by which `startup/sitecustomize.py` records workers and subprocesses."""
    startup = os.path.join(os.path.dirname(__file__), "startup")
    search_path = filter(None, [startup, os.environ.get("PYTHONPATH")])
    os.environ["PYTHONPATH"] = os.pathsep.join(search_path)
    os.environ[_RECORDING] = path
    os.environ[RECORDING_PREFIX] = sys.prefix


def main() -> None:
    _, path, *command = sys.argv
    _follow_children(path)
    join_recording()
    sys.excepthook = _print_crash
    if command[0] == "-m":
        sys.argv = command[1:]
        sys.path.insert(0, os.getcwd())
        runpy.run_module(command[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = command
        _run_script(command[0])


if __name__ == "__main__":
    main()
