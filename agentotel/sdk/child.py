"""Records a program in a child process, and stands in for it until it ends."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TextIO

RECORDING_PREFIX = "AGENTOTEL_RECORDING_PREFIX"
"""Names the Python environment whose interpreters join a recording as they start."""
_FROM_KEYBOARD = ("SIGINT", "SIGQUIT")
_PASSED_ON = (*_FROM_KEYBOARD, "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")


def new_recording(out: Path | None) -> Path:
    """Makes a private file, which is to replace `out` only once there is something in it."""
    name = out.name if out else "agentotel"
    folder = out.resolve().parent if out else None
    descriptor, path = tempfile.mkstemp(prefix=f"{name}.", suffix=".partial", dir=folder)
    os.close(descriptor)
    return Path(path)


def record(program: list[str], recording: Path, policy: Path | None, stdout: TextIO | None) -> int:
    """Returns the exit status, which is 128 plus the signal's number for a killed program."""
    command = [sys.executable, "-P", "-m", "agentotel.sdk.launch", str(recording), *program]
    variables = {"AGENTOTEL_POLICY": str(policy.absolute())} if policy else {}
    variables[RECORDING_PREFIX] = ""  # This program may itself have been started by a recorded one.
    child = subprocess.Popen(command, stdout=stdout, close_fds=False, env=os.environ | variables)

    def pass_on(number: int, _: object) -> None:
        # The terminal has already sent Ctrl-C to the child, and a second would cut its clean-up.
        if not (signal.Signals(number).name in _FROM_KEYBOARD and _has_the_keyboard()):
            child.send_signal(number)

    handlers = {s: signal.signal(s, pass_on) for s in signal.Signals if s.name in _PASSED_ON}
    status = child.wait()
    for number, handler in handlers.items():
        signal.signal(number, handler)
    return status if status >= 0 else 128 - status


def _has_the_keyboard() -> bool:
    if os.name != "posix":
        return True
    try:
        with open(os.ctermid(), "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
