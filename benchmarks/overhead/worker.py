"""One SDK in its own process. Reads `[what, workload, size, calls, traced]`, and answers."""

import gc
import json
import logging
import sys
import time
import tracemalloc

import openai.resources  # noqa: F401  Loaded before the SDK patches it, so that `Switch` sees it.

from benchmarks.overhead import contenders, workloads

_LIBRARIES = (
    *("openai", "anthropic", "httpx", "langchain", "langgraph", "agents", "mcp"),
    *("concurrent", "threading"),
)


def _library_functions():
    loaded = sys.modules.copy()  # An SDK may be importing in the background.
    modules = [module for name, module in loaded.items() if name.startswith(_LIBRARIES)]
    members = (member for module in modules for member in vars(module).values())
    classes = {member for member in members if issubclass(type(member), type)}
    return {
        (owner, name): value
        for owner in (*modules, *classes)
        for name, value in vars(owner).items()
        if hasattr(type(value), "__get__")
    }


class Switch:
    """Takes any SDK's patches off and puts them back, so that one process gives both timings."""

    def __init__(self):
        self._plain = _library_functions()

    def find_patches(self):
        owners = {owner for owner, _ in self._plain if isinstance(owner, type)}
        self._patched = {
            place: value
            for place, value in _library_functions().items()
            # A patch of an inherited method is a new attribute of its class.
            if value is not self._plain.get(place) and (place in self._plain or place[0] in owners)
        }

    def set(self, traced):
        for (owner, name), patch in self._patched.items():
            if traced or (owner, name) in self._plain:
                setattr(owner, name, patch if traced else self._plain[owner, name])
            elif name in vars(owner):
                delattr(owner, name)


def measure(workload, calls, flush):
    """Microseconds a call: the whole process's CPU with the export, and the calling thread's."""
    prepare, call = workload
    first, *inputs = [prepare() for _ in range(calls + 1)]
    call(first)  # The other processes have had the processor's caches.
    gc.collect()
    process, thread = time.process_time(), time.thread_time()
    for item in inputs:
        call(item)
    thread = time.thread_time() - thread
    flush()
    return (time.process_time() - process) / calls * 1e6, thread / calls * 1e6


def peak_memory(workload, calls, flush):
    """The most bytes that Python held at once for these calls and their export."""
    prepare, call = workload
    inputs = [prepare() for _ in range(calls)]
    gc.collect()
    tracemalloc.start()
    for item in inputs:
        call(item)
    flush()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def build(contender, jobs):
    """The workloads, by name and size."""
    makers = vars(workloads)
    if any(key not in makers for key, _ in jobs):
        from benchmarks.overhead import interfaces  # The peers' environments lack its libraries.

        makers = makers | vars(interfaces)
    return {(key, size): makers[key](contender, size) for key, size in jobs}


def main(name, sink, jobs):
    # OpenInference would warn on each long chat that its span has too many attributes.
    logging.getLogger("opentelemetry.attributes").setLevel(logging.ERROR)
    # One workload logs a finding on every call.
    logging.getLogger("agentotel").addHandler(logging.NullHandler())
    answers, sys.stdout = sys.stdout, sys.stderr  # Some SDKs print a greeting.
    plain = build(contenders.Contender(), jobs)
    for workload in plain.values():
        measure(workload, 1, list)
    switch = Switch()
    contender = getattr(contenders, name)(sink)
    traced = build(contender, jobs)
    for workload in traced.values():
        measure(workload, 2, contender.flush)
    switch.find_patches()
    gc.freeze()  # Or a full collection, which walks every imported module, lands on some rounds.
    print("[]", file=answers, flush=True)
    for what, key, size, calls, is_traced in map(json.loads, sys.stdin):
        switch.set(is_traced)
        take = {"time": measure, "memory": peak_memory}[what]
        figures = take((traced if is_traced else plain)[key, size], calls, contender.flush)
        print(json.dumps(figures), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:3], json.loads(sys.argv[3]))
