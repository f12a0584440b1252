from agentotel.text import checks


def test_a_count_of_failures_is_found_before_long_traces():
    trace = "    at step (fees.js:1:1)\n" * 100
    assert checks.shows_failure(f"  8 passing\n  2 failing\n{trace}")
    assert not checks.shows_failure(f"  retries 2 failing loans\n{trace}  8 passing")


def test_colours_do_not_hide_a_count():
    assert checks.shows_failure("\x1b[31m1 failed\x1b[0m, \x1b[32m8 passed\x1b[0m")
