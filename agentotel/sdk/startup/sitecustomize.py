"""Makes the interpreters that a recorded program starts join its recording.

`agentotel run` puts this folder on `PYTHONPATH`, and Python imports this module as it starts.
Any Python may do so, so it keeps to old syntax and the standard library.
"""

import importlib
import os
import sys


def _run_own_sitecustomize() -> None:
    """This module hides the environment's own, if there is one."""
    folder = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    this = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


_run_own_sitecustomize()
# A Python of another environment may lack agentotel, or have another version of it.
if os.environ.get("AGENTOTEL_RECORDING_PREFIX") == sys.prefix:
    importlib.import_module("agentotel.sdk.launch").join_recording()
