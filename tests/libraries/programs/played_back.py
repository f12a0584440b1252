"""This program runs another one twice: for real, and then as a test made from its failure."""

import runpy
import sys
from pathlib import Path

import shop

import agentotel
from agentotel.evaluation.regression import write_test
from agentotel.runs.files import Recordings
from agentotel.testing import Playback

del sys.argv[0]
del shop.QUESTIONS[1:]
program = str(Path(__file__).with_name(sys.argv[0]))
agentotel.init(keep_failures="failures")
runpy.run_path(program, run_name="__main__")
assert agentotel.flush(60)

(run,) = Recordings(["failures"])
test = {}
exec(write_test(run, "shop", "fail").text, test)
assert shop.QUESTIONS[0] in str(test["REQUEST"])
with Playback(test["CALLS"]):
    runpy.run_path(program, run_name="__main__")
