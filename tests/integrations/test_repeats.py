"""What a framework repeats on each model call is read once, unless it has changed."""

import gc
import weakref
from types import SimpleNamespace

import pytest

import agentotel
from agentotel.integration import read_changed


class Reader:
    def __init__(self):
        self.seen = []

    def __call__(self, item):
        self.seen.append(item)
        return repr(item.content)

    def all(self, items):
        return read_changed(items, lambda item: [item.content], self)


class Incomparable:
    def __eq__(self, other):
        raise ValueError("ambiguous")


def test_only_new_items_are_read_as_a_window_moves(traced):
    items = [SimpleNamespace(content={"number": [number]}) for number in range(6)]
    reader = Reader()
    with agentotel.agent("support"):
        for first in range(4):
            window = items[first : first + 3]
            assert reader.all(window) == [repr(item.content) for item in window]
    assert reader.seen == items


@pytest.mark.parametrize("kind", [list, bytearray])
def test_an_edit_in_place_is_noticed(traced, kind):
    inner = kind()
    item = SimpleNamespace(content={"results": [inner]})
    reader = Reader()
    with agentotel.agent("support"):
        reader.all([item])
        inner.append(65)
        assert reader.all([item]) == [repr(item.content)]


def test_data_that_cannot_be_copied_or_compared_is_still_read(traced):
    cycle = []
    cycle.append(cycle)
    items = [SimpleNamespace(content=cycle), SimpleNamespace(content=Incomparable())]
    reader = Reader()
    with agentotel.agent("support"):
        for _ in range(2):
            assert reader.all(items) == [repr(item.content) for item in items]


def test_nothing_is_kept_after_the_run(traced):
    with agentotel.agent("support"):
        (result,) = read_changed(["text"], lambda item: [item], lambda item: Reader())
    kept = weakref.ref(result)
    del result
    gc.collect()
    assert kept() is None


def test_a_long_run_does_not_keep_the_history_of_every_agent(traced):
    def read(item):
        return Reader()

    kept = weakref.WeakSet()
    with agentotel.agent("batch"):
        for number in range(500):
            with agentotel.agent(f"worker-{number}"):
                kept.update(read_changed(["text"], lambda item: [item], read))
        assert len(kept) < 100
