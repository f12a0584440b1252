"""Pickles steps and runs, for a command's own processes and its own temporary file."""

import io
import pickle
from dataclasses import fields, replace
from operator import attrgetter
from typing import Any

from agentotel.model.run import Run
from agentotel.model.step import Step

_step_fields = attrgetter(*(field.name for field in fields(Step)))


def pack(value: object) -> bytes:
    packed = io.BytesIO()
    pickler = pickle.Pickler(packed, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = _REDUCERS
    pickler.dump(value)
    return packed.getvalue()


def _reduce_step(step: Step) -> Any:
    """By default each of a step's many fields would be written with its name."""
    return Step, _step_fields(step)


def _reduce_run(run: Run) -> Any:
    """The provenance and the checks are left out, since they hold the whole analysis."""
    return replace(run, provenance=list, checks=list).__reduce_ex__(pickle.HIGHEST_PROTOCOL)


_REDUCERS: dict[type, Any] = {Step: _reduce_step, Run: _reduce_run}
