"""A rehearsal goes no faster than the robot's code, and so gives the same result on every run."""

import asyncio
import threading
import time
from dataclasses import replace
from functools import partial

import pytest

from posewords.device import Frame, InputError, synthesize
from posewords.models.model import state_of
from posewords.stream import AsyncClient, Client, End, Rehearsal, ServiceError
from posewords.stream.rehearsing import robot

VISIT = list(synthesize([("stand", 2), ("wave", 4), ("stand", 2)], seed=3))


@pytest.fixture
def rehearsal(rehearse, model):
    return rehearse(model)


def renames_slowly(client, moments):
    """A callback that dawdles, asks what is happening, and renames what it saw."""

    def rename(episode):
        time.sleep(0.05)
        moments.append((episode.time, client.state()[0].time, episode.age))
        client.name(episode.cluster, "hello")

    client.on_start("wave", rename)


def stepped(rehearsal, moments):
    renames_slowly(rehearsal.client(), moments)
    rehearsal.load(VISIT)


def read_after_start(rehearsal, moments):
    renames_slowly(client := rehearsal.client(), moments)
    rehearsal.start(VISIT)
    client.run(until_end=True)


def launched(rehearsal, moments):
    def program(client):
        renames_slowly(client, moments)
        client.run()

    rehearsal.launch(program)
    rehearsal.load(VISIT)


def in_its_own_thread(rehearsal, moments):
    def program():
        with client:
            client.run(until_end=True)

    renames_slowly(client := rehearsal.attach(Client(rehearsal.port), own_loop=True), moments)
    threading.Thread(target=program, daemon=True).start()
    rehearsal.start(VISIT)


async def renames_in_another_task(client, moments):
    async def rename():
        episode = await starts.get()
        [now] = await client.state()
        moments.append((episode.time, now.time, episode.age))
        await client.name(episode.cluster, "hello")

    async def notice(episode):
        await asyncio.sleep(0.05)
        starts.put_nowait(episode)

    starts = asyncio.Queue()
    client.on_start("wave", notice)
    await asyncio.gather(rename(), client.run())


def launched_under_asyncio(rehearsal, moments):
    rehearsal.launch(partial(renames_in_another_task, moments=moments))
    rehearsal.load(VISIT)


def on_the_tests_own_loop(rehearsal, moments):
    async def test():
        async with AsyncClient(rehearsal.port, newest=True) as client:
            program = asyncio.create_task(renames_in_another_task(rehearsal.attach(client), moments))
            rehearsal.load(VISIT)
            await asyncio.to_thread(rehearsal.step_to, 6)
        await program

    asyncio.run(test())


@pytest.mark.parametrize(
    "begin", [stepped, read_after_start, launched, in_its_own_thread, launched_under_asyncio, on_the_tests_own_loop]
)
def test_a_command_from_a_callback_lands_before_the_next_frame(rehearsal, begin):
    begin(rehearsal, moments := [])
    heard = rehearsal.finish()
    [announced] = heard.announced("wave")
    assert moments == [(announced, announced, 0)]
    renamed = next(index for index, event in enumerate(heard.events) if event.topic == "cluster")
    before, after = heard.events[renamed - 1], heard.events[renamed + 1 :]
    assert before.time == announced
    assert next(event.name for event in after if event.topic == "activity") == "hello"


def test_a_test_steps_to_a_moment_and_times_a_reaction(rehearsal):
    greeted, client, turns = [], rehearsal.client(), []
    client.on_start("wave", greeted.append)
    rehearsal.each_frame(lambda: turns.append((rehearsal.time, client.held("wave"))))
    rehearsal.load(VISIT)
    assert (rehearsal.time, client.state()) == (0, [])
    rehearsal.step_to(1)
    for _ in range(100):
        rehearsal.step(0.01)
    assert rehearsal.time == pytest.approx(2)
    assert client.state()[0].time == rehearsal.heard.of("activity")[-1].time == pytest.approx(2, abs=1 / 30)
    with pytest.raises(AssertionError, match=r"did not hold within 0.1 s, from 2.00 to 2.10 s.*stand"):
        rehearsal.step_until(lambda: greeted, within=0.1)
    took = rehearsal.step_until(lambda: greeted, within=3)
    assert rehearsal.time == greeted[0].time == pytest.approx(2.1 + took)
    assert rehearsal.heard.announced("Wave") == [greeted[0].time] > [greeted[0].start]
    assert [moment for moment, held in turns if held] == [rehearsal.time]
    assert {frame.time for frame in VISIT if frame.time <= rehearsal.time} <= {moment for moment, _ in turns}
    with pytest.raises(AssertionError, match=r"ended at 7.97 s, before 9.00 s"):
        rehearsal.step_to(9)
    with pytest.raises(AssertionError, match="by the end of the recording"):
        rehearsal.step_until(lambda: False)
    assert rehearsal.finish().events[-1] == End(VISIT[0].sensor, len(VISIT))


def test_a_demonstration_gets_its_frames_and_is_learned_before_the_next(rehearse):
    rehearsal = rehearse()
    rehearsal.load(synthesize([("stand", 2), ("wave", 5), ("stand", 2), ("wave", 3)], seed=3))
    rehearsal.step_to(3)
    rehearsal.client(timeout=60).demonstrate("wave", 3)
    assert rehearsal.time == pytest.approx(6, abs=0.04)
    rehearsal.step(0)
    assert state_of(rehearsal._service.recognizer.model).classifier.current
    assert rehearsal.finish().announced("wave")[-1] > 9


def test_the_time_goes_on_over_other_clocks_and_clocks_that_are_set_back(rehearsal):
    second = [replace(frame, time=100 + frame.time) for frame in VISIT[:31]]
    rehearsal.load([*second, *second, *(replace(frame, sensor="other") for frame in VISIT[:31])])
    assert rehearsal.time == 100
    rehearsal.finish()
    assert rehearsal.time == pytest.approx(103)


def test_what_the_robot_raises_fails_the_test(rehearsal):
    def program(client):
        client.on_start("stand", lambda episode: 1 / 0)
        client.run()

    rehearsal.launch(program)
    rehearsal.client().on_start("wave", lambda episode: [][0])
    rehearsal.load(VISIT)
    for error in (ZeroDivisionError, IndexError):
        with pytest.raises(error):
            rehearsal.finish()


def test_a_robot_that_hangs_is_named_and_one_that_has_closed_is_let_go():
    with Rehearsal(timeout=0.2) as rehearsal:
        rehearsal.client().close()
        client = rehearsal.attach(rehearsal.client(), own_loop=True)
        rehearsal.load(VISIT)
        with pytest.raises(ServiceError, match="has not asked for its next event"):
            rehearsal.step(1)
        client.close()
        rehearsal.step(1)


def test_a_started_replay_leaves_behind_the_clients_that_are_not_being_read(rehearsal, monkeypatch):
    monkeypatch.setattr(robot, "_GRACE", 0.05)
    first, second, never = rehearsal.client(), rehearsal.client(), rehearsal.client()
    first.receive()
    rehearsal.start(VISIT)
    first.receive(wait=5)
    second.run(until_end=True)
    heard = rehearsal.finish()
    assert [event for event in never.events(until_end=True) if event.topic != "status"] == heard.events


def test_misuse_is_explained(rehearsal, service):
    with pytest.raises(RuntimeError, match="nothing was started"):
        rehearsal.step(1)
    with Client(service.port) as stranger, pytest.raises(InputError, match="the rehearsal's port"):
        rehearsal.attach(stranger)
    rehearsal.load([*VISIT[:40], Frame("hall", 0, list(VISIT[0].bodies) * 2), *VISIT[40:]])
    rehearsal.step(1)
    with pytest.raises(InputError, match="1 s or later"):
        rehearsal.step_to(0.5)
    with pytest.raises(InputError, match="within: expected 0 or more"):
        rehearsal.step_until(bool, within=float("nan"))
    with pytest.raises(RuntimeError, match="under way"):
        rehearsal.load(VISIT)
    with pytest.raises(InputError, match="refused a frame"):
        rehearsal.step(1)
    rehearsal.start(VISIT)
    with pytest.raises(RuntimeError, match=r"call load\(\)"):
        rehearsal.step(1)
    rehearsal.each_frame(print)
    with pytest.raises(RuntimeError, match="only steps call"):
        rehearsal.play(VISIT)
