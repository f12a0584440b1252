"""A finished run is exported even though its process ends without running `atexit`."""

import os
import pickle
import time

import pytest

import agentotel
from agentotel.sdk.export import exits, providers

JOB = """
    import asyncio, multiprocessing, os, time
    agentotel.init(detect=False, integrations=[])

    @agentotel.agent
    def job(number):
        return number

    @agentotel.agent("job")
    async def async_job(number):
        return number

    def job_in_a_loop(number):
        return asyncio.run(async_job(number))

    def job_then_wait(done):
        job(1)
        done.set()
        time.sleep(60)

    if __name__ == "__main__":
"""
needs_fork = pytest.mark.skipif("not hasattr(os, 'fork')")


def exported_runs(receiver):
    return receiver.names.count("invoke_agent job")


@pytest.mark.parametrize("method", [pytest.param("fork", marks=needs_fork), "spawn"])
def test_a_terminated_pool_has_sent_its_runs_and_their_counts(program, http, method):
    main = f"""
        with multiprocessing.get_context("{method}").Pool(2) as pool:
            assert pool.map(job, range(5)) == pool.map(job_in_a_loop, range(5))
    """
    program(JOB + main, http.environment)
    assert exported_runs(http) == 10
    counts = {
        instance: metric.histogram.data_points[0].count
        for instance, metric in http.metrics
        if metric.name == "gen_ai.invoke_agent.duration"
    }
    assert sum(counts.values()) == 10


@needs_fork
def test_a_killed_process_has_sent_its_run(program, http):
    main = """
        context = multiprocessing.get_context("fork")
        done = context.Event()
        worker = context.Process(target=job_then_wait, args=[done])
        worker.start()
        done.wait()
        worker.kill()
    """
    program(JOB + main, http.environment)
    assert exported_runs(http) == 1


@needs_fork
def test_os_exit_sends_finished_runs_once_and_keeps_its_status(program, http):
    main = """
        job(1)
        for runs in (0, 2):
            if (child := os.fork()) == 0:
                list(map(job, range(runs)))
                os._exit(7)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
        os._exit(0)
    """
    program(JOB + main, http.environment)
    assert exported_runs(http) == 3


@needs_fork
def test_a_pool_waits_once_for_a_task_and_an_executor_never(program, http):
    main = """
        from concurrent.futures import ProcessPoolExecutor
        from agentotel.sdk.export.providers import Providers

        waits = []
        Providers._send_from_worker = lambda self, timeout: waits.append(timeout)

        async def many_jobs():
            await asyncio.gather(*map(async_job, range(5)))

        def task():
            job(1)
            asyncio.run(many_jobs())
            return len(waits)

        context = multiprocessing.get_context("fork")
        with context.Pool(1) as pool:
            assert [pool.apply(task) for _ in range(3)] == [0, 1, 2]
        with ProcessPoolExecutor(1, context) as executor:
            assert [executor.submit(task).result() for _ in range(3)] == [0, 0, 0]
    """
    program(JOB + main, http.environment)


def test_a_long_lived_process_stops_waiting_for_a_slow_endpoint(http, export_to, monkeypatch):
    waits = []
    monkeypatch.setattr(exits, "may_be_terminated", lambda: True)
    export_to(http, detect=False)
    with monkeypatch.context() as patch:
        patch.setattr(providers.Providers, "_send", lambda *_, **__: waits.append(time.sleep(0.3)))
        for _ in range(20):
            agentotel.agent("job")(time.time)()
    assert 1 <= len(waits) <= 3


@needs_fork
def test_a_server_that_raises_sigterm_again_sends_its_runs_and_dies_of_it(program, http):
    main = """
        import signal

        async def serve():
            await async_job(1)
            signal.raise_signal(signal.SIGTERM)

        worker = multiprocessing.get_context("fork").Process(target=lambda: asyncio.run(serve()))
        worker.start()
        worker.join()
        assert worker.exitcode == -signal.SIGTERM
    """
    program(JOB + main, http.environment)
    assert exported_runs(http) == 1


def test_a_silent_endpoint_holds_a_worker_up_only_once(http, export_to, monkeypatch, caplog):
    monkeypatch.setattr(exits, "may_be_terminated", lambda: True)
    monkeypatch.setattr(providers, "_FREE_WAIT_SECONDS", 0.05)
    export_to(http, detect=False)
    http.answering.clear()
    for _ in range(5):
        agentotel.agent("job")(time.time)()
    assert caplog.text.count("the endpoint is slow or down") == 1
    http.answering.set()
    assert agentotel.flush(20)
    assert exported_runs(http) == 5


def test_shutdown_puts_os_exit_back(http, export_to):
    original = os._exit
    export_to(http, detect=False)
    agentotel.agent("job")(time.time)()
    assert os._exit is not original
    assert pickle.loads(pickle.dumps(os._exit)) is os._exit
    agentotel.shutdown()
    assert os._exit is original
