"""Libraries run in environments of their own, which are installed on first use and then kept."""

import fcntl
import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

from tests.dialects.recorder.emitters import PACKAGES

CACHE = Path.home() / ".cache" / "agentotel" / "environments"
PROGRAMS = Path(__file__).with_name("programs")


def command_for(emitter):
    """Return the command that starts the emitter's program, after installing what it needs."""
    program = PROGRAMS / emitter.program
    packages = PACKAGES[emitter.environment]
    if emitter.environment == "node":
        folder = install_once("node", packages, install_with_npm)
        # Node looks for packages beside the program.
        return ["node", shutil.copy(program, folder)]
    return [python_with(emitter.environment, packages), program]


def python_with(name, packages):
    """Return the interpreter of an environment that has these packages."""
    return install_once(name, packages, install_with_uv) / "bin" / "python"


def install_once(name, packages, install):
    """Each list of packages has its own folder, since several checkouts may share the cache."""
    digest = hashlib.sha256(repr([sys.version, *packages]).encode()).hexdigest()
    folder = CACHE / f"{name}-{digest[:8]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder, packages)
            (folder / "installed").touch()
    return folder


def install_with_uv(folder, packages):
    # With the system's certificates, uv also works behind a proxy or a mirror.
    uv = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]
    requirements = folder / "requirements.txt"
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    requirements.write_text("\n".join(packages))
    subprocess.run([*uv, "pip", "install", "--python", folder, "-r", requirements], check=True)


def install_with_npm(folder, packages):
    options = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run(["npm", "install", *options, *packages], check=True)
