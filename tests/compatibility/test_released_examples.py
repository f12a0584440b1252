"""A program that follows the docs of a release keeps working."""

import re
import subprocess

import pytest

from tests.test_docs import ROOT, model, run_example  # noqa: F401

RELEASES = ["f4be29a"]


def git(*arguments):
    done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True, check=True)
    return done.stdout


def examples_of(release):
    pages = git("ls-tree", "-r", "--name-only", release, "README.md", "docs").split()
    for page in pages:
        if page.endswith(".md"):
            text = git("show", f"{release}:{page}")
            yield from re.findall(r"^```python\n(.*?)^```", text, re.S | re.M)


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_the_examples_in_a_releases_docs_still_run(release, model, tmp_path_factory):  # noqa: F811
    examples = list(examples_of(release))
    assert examples
    for code in examples:
        run_example(code, model, tmp_path_factory.mktemp("example"))
