"""Reads a file's contents as they are, where the commands would go on to check them."""

from agentotel.formats.files import Problem, Reading


def read_file(name, file):
    """Everything readable in a file, and then a `Problem` for each line that is not."""
    reading = Reading(name)
    for entry in reading.entries(file):
        for item in entry.contents():
            if item is None or isinstance(item, Problem):
                reading.note(item)
            else:
                yield item
    yield from reading.problems()
