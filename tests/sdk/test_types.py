import subprocess
import sys
from pathlib import Path

SAMPLE = """
from collections.abc import AsyncIterator, Iterator
from typing import assert_type

import agentotel

@agentotel.tool
def bare(order: str, *, amount: float = 0) -> dict[str, int]: return {}

@agentotel.agent(name="support")
async def coroutine(question: str) -> str: return question

@agentotel.retrieval("docs")
def generator() -> Iterator[int]: yield 1

@agentotel.reasoning(goal="plan")
async def async_generator() -> AsyncIterator[int]: yield 1

class Shop:
    @agentotel.policy_check
    def method(self, amount: float) -> bool: return True

async def use() -> int:
    assert_type(bare("a", amount=1), dict[str, int])
    assert_type(await coroutine("q"), str)
    assert_type(generator(), Iterator[int])
    assert_type(async_generator(), AsyncIterator[int])
    assert_type(Shop().method(1), bool)
    # --strict reports an ignore that is not needed, so each of these must be an error.
    bare(1)  # type: ignore[arg-type]
    agentotel.tool(effect="delete")  # type: ignore[call-overload]
    with agentotel.tool("t") as step, agentotel.model_call("m") as call:
        assert_type(step, agentotel.StepHandle)
        assert_type(call, agentotel.ModelCall)
        return 1
"""


def test_decorators_keep_static_types(tmp_path):
    sample = tmp_path / "sample.py"
    sample.write_text(SAMPLE)
    # Skipping other packages makes this take a second, where it would take ten.
    config = tmp_path / "mypy.ini"
    config.write_text(
        "[mypy]\nstrict = True\nno_site_packages = True\nfollow_imports = silent\n"
        f"mypy_path = {Path(__file__).parents[2]}\n"
    )
    command = [sys.executable, "-m", "mypy", sample]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
