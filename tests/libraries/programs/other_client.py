"""This program runs another one as if its model's client were one that we do not trace."""

import runpy
import sys
from pathlib import Path

import agentotel

agentotel.uninstrument("openai")
del sys.argv[0]
runpy.run_path(str(Path(__file__).with_name(sys.argv[0])), run_name="__main__")
