"""Record the scripted support agent through real emitters."""

import argparse
import sys
from pathlib import Path

from tests.dialects.recorder.emitters import EMITTERS
from tests.dialects.recorder.record import RecordingError, record
from tests.dialects.recorder.scenarios import SCENARIOS


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.dialects.recorder", description=__doc__)
    parser.add_argument("emitters", nargs="*", metavar="EMITTER", help="default: every emitter")
    parser.add_argument(
        "--scenario",
        action="append",
        choices=SCENARIOS,
        metavar="NAME",
        help="may be repeated; default: every scenario",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER")
    arguments = parser.parse_args()
    for emitter in arguments.emitters:
        if emitter not in EMITTERS:
            parser.error(f"unknown emitter {emitter!r}; choose from {', '.join(EMITTERS)}")

    for emitter in arguments.emitters or EMITTERS:
        for scenario in arguments.scenario or SCENARIOS:
            if not EMITTERS[emitter].can_run(SCENARIOS[scenario]):
                print(f"Skipped {emitter}/{scenario}: the program has no such scenario.")
                continue
            try:
                print(record(emitter, scenario, arguments.out), flush=True)
            except RecordingError as error:
                sys.exit(f"Could not record {emitter}/{scenario}. {error}")


if __name__ == "__main__":
    main()
