import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from recorded import owners, payloads, read

from tracekit import TracekitError
from tracekit.recorder import Recorder


@pytest.fixture
def recorder(tmp_path):
    return Recorder(tmp_path)


def use_tool(recorder, name):
    with recorder.tool_call(name):
        pass


def test_asyncio_tasks_keep_their_own_parents(recorder):
    async def work(name):
        with recorder.delegation(name):
            await asyncio.sleep(0)
            await asyncio.to_thread(use_tool, recorder, f"tool of {name}")

    async def main():
        with recorder.run("team") as run, recorder.agent("boss"):
            await asyncio.gather(*map(work, "abc"))
        return run

    async def two_at_once():
        return await asyncio.gather(main(), main())

    for run in asyncio.run(two_at_once()):
        events = read(run.path)
        assert owners(events, "worker_start", "worker") == dict.fromkeys("abc", "boss")
        tools = owners(events, "tool_call", "tool_name")
        assert [tools[f"tool of {name}"] for name in "abc"] == list("abc")


def test_a_cancelled_task_is_closed(recorder):
    async def main():
        with recorder.run("solo") as run, recorder.agent("a"), pytest.raises(TimeoutError):
            async with asyncio.timeout(0):
                with recorder.llm_call([]):
                    await asyncio.sleep(60)
        return run

    errors = payloads(read(asyncio.run(main()).path), "error")
    assert [error["error_type"] for error in errors] == ["CancelledError"]


def test_plain_threads_and_reused_pools_follow_the_open_agent(recorder, caplog):
    all_inside = threading.Barrier(3)

    def work(name):
        with recorder.delegation(name):
            all_inside.wait(10)
            use_tool(recorder, f"tool of {name}")

    with recorder.run("team") as run, ThreadPoolExecutor(3) as pool:
        for boss, names in (("first", "abc"), ("second", "def")):
            with recorder.agent(boss):
                list(pool.map(work, names))
        with recorder.agent("third"):
            thread = threading.Thread(target=use_tool, args=(recorder, "tool of third"))
            thread.start()
            thread.join()

    events = read(run.path)
    expected = dict.fromkeys("abc", "first") | dict.fromkeys("def", "second")
    assert owners(events, "worker_start", "worker") == expected
    tools = owners(events, "tool_call", "tool_name")
    assert all(tools[f"tool of {name}"] == name for name in [*"abcdef", "third"])
    assert not caplog.records


def test_bind_is_exact_for_threads_within_threads_of_concurrent_runs(recorder):
    all_inside = threading.Barrier(4)

    def work(name):
        with recorder.delegation(name), ThreadPoolExecutor(2) as pool:
            all_inside.wait(10)
            list(pool.map(recorder.bind(use_tool), [recorder] * 2, [f"{name}1", f"{name}2"]))

    def one_run(names):
        with recorder.run("team") as run, recorder.agent("boss"), ThreadPoolExecutor(2) as pool:
            list(pool.map(recorder.bind(work), names))
        return run

    with ThreadPoolExecutor(2) as pool:
        _, second = pool.map(one_run, ["ab", "cd"])

    assert owners(read(second.path), "tool_call", "tool_name") == {
        "delegate_to_c": "boss",
        "c1": "c",
        "c2": "c",
        "delegate_to_d": "boss",
        "d1": "d",
        "d2": "d",
    }


def test_an_unbound_thread_with_a_doubtful_parent_is_reported(recorder, caplog):
    def work():
        with recorder.delegation("worker"), ThreadPoolExecutor() as inner:
            inner.submit(use_tool, recorder, "whose").result()

    with recorder.run("team"), recorder.agent("boss"), ThreadPoolExecutor() as pool:
        pool.submit(work).result()
        assert "recorder.bind" in caplog.text
        with recorder.run("another"), pytest.raises(TracekitError, match="2 runs are open"):
            pool.submit(use_tool, recorder, "whose").result()


def test_concurrent_lines_stay_whole_and_in_order(recorder):
    with recorder.run("team") as run, recorder.agent("a"), ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: recorder.event("note", text="x" * n * 20), range(500)))

    events = read(run.path, validate=False)
    assert [event["metadata"]["seq"] for event in events] == list(range(504))
    times = [event["timestamp"] for event in events]
    assert times == sorted(times)
