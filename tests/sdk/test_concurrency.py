import asyncio
import contextvars
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import context

import agentotel
from tests.sdk import receivers


def parents(traced):
    names = {span.context.span_id: span.name.split()[1] for span in traced.steps}
    return Counter(
        (span.name.split()[1], names[span.parent.span_id]) for span in traced.steps if span.parent
    )


def work(name):
    with agentotel.tool(f"{name}_tool"):
        pass


def test_two_runs_share_a_pool_and_leave_nothing_on_its_threads(traced):
    both_open = threading.Barrier(2)

    def run(name):
        with agentotel.agent(name):
            both_open.wait()
            list(pool.map(work, [name] * 20))
            both_open.wait()

    with ThreadPoolExecutor(1) as pool, ThreadPoolExecutor(2) as callers:
        list(callers.map(run, "ab"))
        assert pool.submit(context.get_current).result() == {}
    assert parents(traced) == {("a_tool", "a"): 20, ("b_tool", "b"): 20}


def test_the_thread_pool_is_left_alone_when_asked(traced):
    agentotel.init(integrations=[])
    assert not hasattr(ThreadPoolExecutor.submit, "__wrapped__")
    with ThreadPoolExecutor(1) as pool, agentotel.agent("a"):
        pool.submit(work, "a").result()
    assert (len(traced.steps), parents(traced)) == (2, {})


def test_threads_of_one_run_number_its_steps_without_gaps(traced):
    def many():
        for _ in range(50):
            work("a")

    with agentotel.agent("a"):
        runs = [contextvars.copy_context().run for _ in range(4)]
        threads = [threading.Thread(target=run, args=[many]) for run in runs]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    numbers = sorted(span.attributes["agentotel.step.sequence"] for span in traced.steps)
    assert numbers == list(range(1, 202))


async def test_tasks_keep_their_own_runs_even_sharing_a_block(traced):
    shared = agentotel.reasoning("shared")

    async def run(name, turns):
        async with agentotel.agent(name):
            async with shared:
                for _ in range(turns):
                    await asyncio.sleep(0)
            await asyncio.to_thread(work, name)
            await asyncio.get_running_loop().run_in_executor(None, work, name)

    await asyncio.gather(run("a", 1), run("b", 3))
    expected = {("shared", "a"): 1, ("shared", "b"): 1, ("a_tool", "a"): 2, ("b_tool", "b"): 2}
    assert parents(traced) == expected


async def test_a_task_that_starts_after_its_run_has_ended_is_a_new_run(traced):
    with agentotel.agent("a"):
        later = asyncio.create_task(asyncio.to_thread(work, "a"))
    await later
    assert len({span.attributes["agentotel.run.id"] for span in traced.steps}) == 2


FORKS = """
    import multiprocessing, os, warnings
    warnings.simplefilter("ignore", DeprecationWarning)
    agentotel.init(integrations=[])
    task = agentotel.tool("task")(lambda: 1)
    task()
    assert agentotel.flush(20)
    with agentotel.agent("parent"):
        task()
        children = []
        for _ in range(10):
            if (child := os.fork()) == 0:
                task()
                os._exit(0 if agentotel.flush(20) else 1)
            children.append(child)
        assert [os.waitpid(child, 0)[1] for child in children] == [0] * 10
        worker = multiprocessing.get_context("fork").Process(target=task)
        worker.start()
        worker.join()
"""


@pytest.mark.skipif("not hasattr(os, 'fork')")
def test_forked_children_send_their_own_spans_and_counts_once(program, receiver):
    program(FORKS, receiver.environment)
    assert receiver.names.count("execute_tool task") == 13
    assert len({span.span_id for span in receiver.spans}) == len(receiver.spans)
    latest = {
        instance: metric.histogram.data_points[0].count
        for instance, metric in receiver.metrics
        if metric.name == "gen_ai.execute_tool.duration"
    }
    assert sorted(latest.values()) == [1] * 11 + [2]
    assert max(Counter(receiver.peers).values(), default=0) <= 2, "a connection was shared"


@pytest.mark.skipif("not hasattr(os, 'fork')")
@pytest.mark.parametrize("signal", ["traces", "metrics"])
def test_a_fork_waits_for_the_grpc_export_under_way(program, tmp_path, signal):
    arrived, answered = tmp_path / "arrived", tmp_path / "answered"
    with receivers.over_grpc() as receiver:
        take = receiver.take

        def take_slowly(sent, body, headers):
            if sent == signal and not arrived.exists():
                arrived.touch()
                time.sleep(0.3)
                answered.touch()
            return take(sent, body, headers)

        receiver.take = take_slowly
        source = f"""
            import os, threading, time, warnings
            from agentotel.sdk.preload import preloader

            warnings.simplefilter("ignore", DeprecationWarning)
            agentotel.init(integrations=[])
            preloader.wait()
            agentotel.tool("task")(lambda: 1)()
            threading.Thread(target=agentotel.flush).start()
            while not os.path.exists({str(arrived)!r}):
                time.sleep(0.005)
            if os.fork() == 0:
                os._exit(0 if os.path.exists({str(answered)!r}) else 1)
            print(os.wait()[1])
        """
        assert program(source, receiver.environment).stdout.split() == ["0"]
