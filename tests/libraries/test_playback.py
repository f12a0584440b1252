"""A kept run answers every framework's tools, and its problem shows again."""

from dataclasses import replace

import pytest

from tests.libraries.harness import run_program
from tests.libraries.runs import RETURNING_ERRORS
from tests.libraries.table import LIBRARIES
from tests.libraries.test_enforcement import ROWS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", sorted(ROWS.values()))
def test_the_recording_answers_the_tools(name):
    library = replace(LIBRARIES[name], program=f"played_back.py {LIBRARIES[name].program}")
    declined = RETURNING_ERRORS[-1]
    outcome = run_program(library, [declined, declined])

    assert outcome.printed.count("refund_order ran for") == 1
    real, played_back = ([f["fingerprint"] for f in run["findings"]] for run in outcome.runs)
    assert real
    assert played_back == real
