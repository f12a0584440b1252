"""Runs a program in a child process, and stands in for it until it ends."""

import os
import signal
import subprocess
from typing import TextIO

_FROM_KEYBOARD = ("SIGINT", "SIGQUIT")
_PASSED_ON = (*_FROM_KEYBOARD, "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")


def run_child(command: list[str], stdout: TextIO | None, variables: dict[str, str]) -> int:
    """Returns the exit status, which is 128 plus the signal's number for a killed program."""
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
