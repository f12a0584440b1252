from importlib import import_module
from importlib.metadata import entry_points

import pytest

from agentotel.sdk import patching
from agentotel.text import patterns

WAIT = """
        import os, sys, threading
        from agentotel.sdk.preload import preloader

        def first_call():
            with agentotel.model_call("gpt-4o", provider="openai", messages=[]) as call:
                call.record("I have sent it.", input_tokens=10, output_tokens=5)
"""


def test_a_first_model_call_finds_everything_loaded(program):
    done = program(f"""{WAIT}
        agentotel.init()
        preloader.wait()
        from agentotel.text.replies import reader

        print(reader._model.cache_info().currsize)
        before = set(sys.modules)
        first_call()
        heavy = ("genai_prices", "agentotel.analysis", "agentotel.text", "opentelemetry")
        print(*(name for name in set(sys.modules) - before if name.startswith(heavy)))
        print("yaml" in before, "jsonschema_rs" in before)
    """)
    assert done.stdout.split() == ["1", "True", "True"]


@pytest.mark.skipif("not hasattr(os, 'fork')")
def test_a_child_forked_during_a_load_gets_it_whole_and_loads_the_rest(program):
    done = program(f"""{WAIT}
        from agentotel.model import prices

        under_way, forking = threading.Event(), threading.Event()
        load = prices.load

        def held_load():
            under_way.set()
            forking.wait()
            load()

        prices.load = held_load
        agentotel.init()
        os.register_at_fork(before=forking.set)
        under_way.wait()
        if os.fork() == 0:
            print("genai_prices.data" in sys.modules)
            preloader.wait()
            from agentotel.text.replies import reader

            print(reader._model.cache_info().currsize, flush=True)
            first_call()
            os._exit(0)
        print(os.wait()[1])
    """)
    assert done.stdout.split() == ["True", "1", "0"]


def test_nothing_is_loaded_while_the_application_is_importing(program, tmp_path):
    (tmp_path / "slow_start.py").write_text(
        "import sys, time\ntime.sleep(1)\nprint('agentotel.analysis' in sys.modules)"
    )
    done = program(f"""{WAIT}
        agentotel.init()
        import slow_start

        preloader.wait()
        print("agentotel.analysis" in sys.modules)
    """)
    assert done.stdout.split() == ["False", "True"]


def write_shared_package(folder, source):
    """The package's `part` says whether it found the package whole."""
    package = folder / "shared"
    package.mkdir()
    (package / "__init__.py").write_text(
        f"from __main__ import *\nunder_way.set()\n{source}\nis_whole = True"
    )
    (package / "part.py").write_text(
        "import sys\nprint(hasattr(sys.modules['shared'], 'is_whole'))"
    )


LOAD_SHARED = f"""{WAIT}
        import importlib, time
        from agentotel.model import prices

        under_way, imported = threading.Event(), threading.Event()
        prices.load = lambda: __import__("shared")
        agentotel.init()
        under_way.wait()
"""


def test_an_import_from_the_package_that_is_being_loaded_waits_for_it(program, tmp_path):
    write_shared_package(tmp_path, "time.sleep(0.3)")
    done = program(f"""{LOAD_SHARED}
        import shared.part
    """)
    assert done.stdout.split() == ["True"]


def test_other_imports_do_not_wait_for_a_load(program, tmp_path):
    write_shared_package(tmp_path, "print(imported.wait(1.5))")
    done = program(f"""{LOAD_SHARED}
        import colorsys

        importlib.import_module("json")
        try:
            import not_installed
        except ImportError:
            imported.set()
        preloader.wait()
    """)
    assert done.stdout.split() == ["True"]


def test_a_load_that_waits_for_the_importing_thread_does_not_hang_it(program, tmp_path):
    write_shared_package(tmp_path, "imported.wait()")
    done = program(f"""{LOAD_SHARED}
        importlib.import_module("shared.part")
        imported.set()
        preloader.wait()
        print("yaml" in sys.modules)
    """)
    assert done.stdout.split() == ["False", "True"]


def test_init_loads_no_integration_whose_library_is_not_in_use(program):
    done = program("""
        import sys
        agentotel.init()
        print(*(name for name in list(sys.modules) if name.startswith("agentotel_")))
    """)
    assert (done.returncode, done.stdout.split()) == (0, [])


def test_each_of_our_integrations_is_loaded_when_the_module_that_it_names_is():
    named = {entry.value: entry.load().module for entry in entry_points(group=patching.GROUP)}
    assert named == patching._AWAITED_MODULES


def test_every_pattern_of_the_rules_compiles():
    import_module("agentotel.analysis.engine")
    patterns.compile_all()
    assert len(patterns._defined) > 100
