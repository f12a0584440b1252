"""Emitters run in environments of their own, which are installed on first use and then kept."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.dialects.recorder.emitters import PACKAGES

CACHE = Path.home() / ".cache" / "agentotel" / "recorder"
PROGRAMS = Path(__file__).with_name("programs")


def command_for(emitter):
    """Return the command that starts the emitter's program, after installing what it needs."""
    folder = CACHE / emitter.environment
    program = PROGRAMS / emitter.program
    packages = PACKAGES[emitter.environment]
    if emitter.environment == "node":
        install_once(folder, packages, install_with_npm)
        # Node looks for packages beside the program.
        return ["node", shutil.copy(program, folder)]
    install_once(folder, packages, install_with_uv)
    return [folder / "bin" / "python", program]


def install_once(folder, packages, install):
    installed = folder / "installed.txt"
    wanted = "\n".join(packages)
    if installed.exists() and installed.read_text() == wanted:
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    install(folder, packages)
    installed.write_text(wanted)


def install_with_uv(folder, packages):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--python", folder, *packages], check=True)


def install_with_npm(folder, packages):
    options = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run(["npm", "install", *options, *packages], check=True)
