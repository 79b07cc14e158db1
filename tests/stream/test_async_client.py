"""The asyncio client over real sockets: several tasks, cancellation, and callbacks that are coroutines."""

import asyncio
import functools
import inspect
import math
import random
import time
from contextlib import suppress

import pytest
from acting import clip
from proxy import Proxy

from posewords.device import synthesize
from posewords.models import Anomaly, Episode
from posewords.stream import (
    AsyncClient,
    Client,
    End,
    Gap,
    Restart,
    Sender,
    Service,
    ServiceError,
    ServiceTimeout,
    protocol,
)
from posewords.stream.keys import Keys

FALL = synthesize([("stand", 4), ("fall", 4)], seed=1)


def in_a_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 60), debug=True)

    return run


def play(service, frames, **options):
    """What a blocking client hears."""
    with Client(service.port, **options) as witness:
        service.feed(frames, math.inf)
        return list(witness.events(until_end=True))


async def impatiently(read, seed=0):
    """The result of a read that is cancelled and begun again until it is quick enough."""
    chance = random.Random(seed)
    while True:
        task = asyncio.ensure_future(read())
        for _ in range(chance.randrange(1, 5)):
            await asyncio.sleep(0)
        task.cancel()
        with suppress(asyncio.CancelledError):
            return await task


def test_it_has_the_calls_of_the_blocking_client_with_the_same_parameters():
    names = {name for name in dir(Client) if not name.startswith("_")}
    assert names == {name for name in dir(AsyncClient) if not name.startswith("_")}
    for name in names:
        ours, theirs = getattr(AsyncClient, name), getattr(Client, name)
        assert inspect.signature(ours).parameters == inspect.signature(theirs).parameters
        assert inspect.iscoroutinefunction(ours) == (name != "events" and not name.startswith("on_"))
        assert not inspect.iscoroutinefunction(theirs)


@in_a_loop
async def test_many_tasks_get_their_own_replies_while_another_reads_every_event(service, routine):
    topics = ["activity", "episode", "end"]

    async def read():
        return [event async for event in client.events(until_end=True)]

    async def ask(number):
        await client.held(f"name {number % 2}")
        return (await client.command("status", request_id=number))["request_id"]

    async with AsyncClient(service.port, topics=topics) as client:
        reading = asyncio.create_task(read())
        playing = asyncio.create_task(asyncio.to_thread(play, service, routine, topics=topics))
        with pytest.warns(UserWarning, match="No activity is named 'name"):
            assert await asyncio.gather(*map(ask, range(100))) == list(range(100))
        assert await reading == await playing
        with pytest.raises(ServiceError, match="op: expected"):
            await client.command("dance")


@in_a_loop
async def test_reads_that_are_cancelled_lose_no_event_and_cut_no_callback_short(short_backlog, routine):
    calls, events = [], []

    async def slowly(alarm):
        calls.append(alarm)
        calls.append((await client.alarms(ids=alarm.id))["total"])

    with Service(port=0) as service:
        async with AsyncClient(service.port, topics=["posture", "episode", "anomaly"]) as client:
            client.on_alarm(slowly, ended=slowly)
            told = [each for frames in (routine, FALL) for each in play(service, frames, topics=["episode", "anomaly"])]
            stream = aiter(client)
            while sum(isinstance(each, Episode | Anomaly) for each in events) < len(told):
                events.append(await impatiently(lambda: anext(stream), len(events)))
    assert Gap in map(type, events)  # so some came from the history
    for topic in ("episode", "anomaly"):
        assert [each for each in events if each.topic == topic] == [each for each in told if each.topic == topic]
    assert calls == [part for each in told if isinstance(each, Anomaly) for part in (each, 1)] != []


@in_a_loop
async def test_a_callback_that_fails_is_raised_by_the_read_and_one_that_starts_a_task_is_not_awaited(service):
    tasks = []

    def begin(_):
        tasks.append(asyncio.create_task(asyncio.Event().wait()))
        return tasks[-1]

    async with AsyncClient(service.port, topics=()) as client:
        client.on_alarm(begin, kind="fall", ended=lambda _: client.receive())
        service.feed(FALL, math.inf)
        with pytest.raises(RuntimeError, match="not in a callback"):
            await client.run()
        await client.run(until_end=True)
        assert [task.done() for task in tasks] == [False]


@in_a_loop
async def test_it_teaches_and_a_cancelled_demonstration_is_stopped(service, routine):
    async with AsyncClient(service.port, topics=()) as client:
        assert (await client.teach("sitting", clip("sit")))["name"] == "sitting"
        with Sender(service.port) as sender:

            def send(frames):
                for frame in frames:
                    sender.send(frame)
                sender.flush()

            send(routine[:130])
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(client.demonstrate("never", 3), 0.05)
            assert (await client.cancel())["cancelled"] is False
            showing = asyncio.create_task(client.demonstrate("waving", 2, keep=False))
            await asyncio.sleep(0)
            await client.status()  # which is answered after the demonstration has begun
            send(routine[130:230])
            take = await showing
        assert "waving" not in [each["name"] for each in await client.clusters()]
        assert (await take.keep())["name"] == "waving"
        assert len((await client.clip(take["episodes"][0])).times) > 1


@in_a_loop
async def test_it_outlives_a_restart():
    link = []
    with Service(port=0) as first:
        client = await AsyncClient(first.port, topics="end").__aenter__()
    client.on_link(lost=lambda: link.append("lost"), restored=lambda: link.append("restored"))
    asked = asyncio.create_task(client.command("status"))
    with Service(port=first.port) as second:
        assert await client.receive(10) == Restart(second.instance)
        assert (await asked)["instance"] == second.instance
        second.feed(FALL[:5], math.inf)
        assert await client.receive(10) == End(FALL[0].sensor, 5)
        assert link == ["lost", "restored"]
        await client.close()


@in_a_loop
async def test_with_keys_it_mends_a_silent_link_and_gets_the_alarm_and_without_them_it_is_told(tmp_path, monkeypatch):
    monkeypatch.setattr(protocol, "LINK_TIMEOUT", 0.6)
    monkeypatch.setattr("posewords.stream.server.service.HEARTBEAT", 0.1)
    keys, heard = Keys(tmp_path / "robot"), asyncio.Queue()
    keys.create()
    keys.add("tablet", tmp_path / "tablet")
    with Service(port=0, keys=keys.folder) as service, Proxy(service.port) as proxy:
        with pytest.raises(ServiceError, match="needs keys"):
            await AsyncClient(service.port).__aenter__()
        async with AsyncClient(proxy.port, topics=(), keys=tmp_path / "tablet") as client:
            client.on_link(lost=lambda: heard.put("lost"))
            client.on_alarm(lambda alarm: heard.put(alarm.kind), kind="fall")
            running = asyncio.create_task(client.run())
            proxy.cut()
            service.feed(FALL, math.inf)
            assert [await heard.get(), await heard.get()] == ["lost", "fall"]
        await running


@in_a_loop
async def test_closing_ends_the_other_tasks(service):
    client = AsyncClient(service.port, topics=())
    with pytest.raises(ServiceError, match="async with"):
        await client.run()
    async with client:
        running = asyncio.create_task(client.run())
        await asyncio.sleep(0)
        with pytest.raises(RuntimeError, match="in one task"):
            await client.receive()
        asked = asyncio.create_task(client.status())
    assert await running is None
    with pytest.raises(ServiceError, match="is closed"):
        await asked


@in_a_loop
async def test_other_tasks_run_while_it_connects_and_while_it_reads_a_backlog(service, unattended, routine):
    turns = 0

    async def count():
        nonlocal turns
        while True:
            turns += 1
            await asyncio.sleep(0)

    counting = asyncio.create_task(count())
    with pytest.raises(ServiceTimeout):
        await AsyncClient(unattended.port, timeout=0.05).__aenter__()
    assert turns > 1
    async with AsyncClient(service.port) as client:
        play(service, routine[:50])
        before = turns
        async for _ in client.events(until_end=True):
            time.sleep(0.001)
        assert turns > before + 10
    counting.cancel()


@in_a_loop
async def test_a_loop_that_cannot_watch_sockets_serves_too(service):
    def refuse(*_):
        raise NotImplementedError

    asyncio.get_running_loop().add_reader = refuse  # as on Windows
    async with AsyncClient(service.port) as client:
        assert (await client.status()).frames == 0


@in_a_loop
async def test_a_cancelled_connection_leaves_no_socket(service):
    client = AsyncClient(service.port)
    connecting = asyncio.create_task(client.__aenter__())
    await asyncio.sleep(0)
    connecting.cancel()
    await asyncio.wait([connecting])
    assert client._commands.context.closed
