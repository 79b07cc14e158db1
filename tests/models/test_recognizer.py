import numpy as np
import pytest
from acting import LEGS, about, arrays, frames_of, turned, usual

from posewords.device import Frame, InputError, synthesize, together
from posewords.models import Model, Recognizer
from posewords.models.model import state_of
from posewords.models.online import arbiter, bookkeeping

SCRIPT = [("stand", 5), ("wave", 5), ("sit", 5), ("stand", 5), ("wave", 5), ("clap", 5), ("sit", 5)]


def run(frames, model=None, **options):
    return list(Recognizer(model, **options).run(frames))


def learned(*activities):
    model = Model()
    run(synthesize([(activity, 8) for activity in activities], seed=9), model)
    return model


@pytest.mark.parametrize(("seed", "fps"), [(0, 30), (1, 30), (2, 15), (3, 10), (4, 90)])
def test_each_activity_gets_one_cluster_and_is_known_when_it_returns(seed, fps):
    events = run(synthesize(SCRIPT, seed=seed, fps=fps))
    assert [usual(events, 5 * i + 2, 5 * i + 5) for i in range(7)] == [1, 2, 3, 1, 2, 4, 3]
    novel = about(events, "novel")
    assert [event.cluster for event in novel] == [1, 2, 3, 4]
    assert 25 < novel[3].time < 27
    assert not about(events, "unusual")


def test_episodes_start_and_end_once_under_one_id():
    episodes = about(run(synthesize(SCRIPT)), "episode")
    ids = sorted({e.id for e in episodes})
    assert [(e.id, e.state) for e in episodes] == [(i, s) for i in ids for s in ("started", "ended")]
    assert [e.reason for e in episodes[1::2]] == ["changed"] * 6 + ["end"]
    assert [e.start for e in episodes[::2]] == pytest.approx(range(0, 35, 5), abs=1)


def test_clusters_are_described_and_a_novel_one_is_contrasted():
    model = Model()
    novel = about(run(synthesize([("stand", 5), ("drink", 6), ("sit", 6), ("walk", 6)]), model), "novel")
    standing, drinking, sitting, walking = (cluster.description for cluster in model.clusters())
    assert standing == "standing, barely moving"
    assert drinking.startswith("standing, right hand at the head")
    assert sitting.startswith("sitting, both knees bent")
    assert walking.startswith("walking")
    assert (novel[0].nearest, novel[0].difference) == (None, None)
    assert novel[1].nearest == 1
    assert "right hand at the head instead of away from the head" in novel[1].difference


def test_novelty_says_when_nothing_fits():
    said = about(run(synthesize(SCRIPT)), "activity")
    assert said[0].novelty == arbiter.NO_CLUSTER_YET
    assert any(1 < event.novelty < 10 for event in said)
    assert all(event.familiar == (event.novelty <= 1) == (event.cluster is not None) for event in said)


def test_a_higher_threshold_makes_fewer_clusters():
    counts = [len(about(run(synthesize(SCRIPT), threshold=threshold), "novel")) for threshold in (0.3, 1, 5)]
    assert counts[0] > counts[1] > counts[2] == 1


def test_bodies_share_clusters_but_not_state():
    first = synthesize([("wave", 6), ("sit", 6)], body="ann")
    second = synthesize([("sit", 6), ("wave", 6)], body=7, seed=5, at=(1, 4), facing=0.6, height=1.55)
    events = run(together(first, second))
    assert usual(events, 2, 6, body="ann") == usual(events, 8, 12, body=7)
    assert usual(events, 2, 6, body=7) == usual(events, 8, 12, body="ann") != usual(events, 2, 6, body="ann")


def test_another_body_is_allowed_to_differ_more_than_the_one_that_spawned_the_cluster():
    def novelty(body):
        live = Recognizer()
        for frame in synthesize([("stand", 10)], body=1):
            live.update(frame)
        live.frozen = True
        later = [Frame(f.sensor, f.time + 10, f.bodies) for f in synthesize([("clap", 8)], body=body, at=(body - 1, 3))]
        return [live.update(frame) for frame in later][-1][-1].novelty

    assert novelty(2) < 0.85 * novelty(1)


def test_another_body_may_use_the_other_hand_but_the_same_body_may_not():
    times, joints = arrays(synthesize([("wave", 6)]))
    mirrored = joints[:, [0, 1, 2, 6, 7, 8, 3, 4, 5, 12, 13, 14, 9, 10, 11]] * [-1, 1, 1]
    assert usual(run(frames_of(times, mirrored), learned("stand", "wave")), 1, 6) == 2
    both = frames_of(np.concatenate([times, times + 6]), np.concatenate([joints, mirrored]))
    assert usual(run(both), 8, 12) == 2


def test_two_people_starting_the_same_new_thing_make_one_cluster():
    pair = [synthesize([("stand", 4), ("wave", 4)], body=i, seed=i, at=(i, 3)) for i in range(2)]
    assert len(about(run(together(*pair)), "novel")) == 2


@pytest.mark.parametrize("length", [1, 3, 5])
@pytest.mark.parametrize("glitch", ["flip", "scramble", "leap"])
def test_a_glitch_spawns_nothing(glitch, length):
    times, joints = arrays(synthesize([("drink", 12)]))
    part = joints[240 : 240 + length]
    if glitch == "scramble":
        part += np.random.default_rng(0).normal(0, 0.3, part.shape)
    else:
        part[:] = part + 3 if glitch == "leap" else turned(part - part[0, 2], 1, 180) + part[0, 2]
    events = run(frames_of(times, joints))
    assert len(about(events, "novel")) == 1
    assert len(about(events, "episode")) == 2


def test_passing_between_known_activities_spawns_nothing():
    script = [(activity, 3) for activity in ("sit", "wave", "stand", "sit", "stand", "wave", "sit")]
    assert not about(run(synthesize(script), learned("stand", "wave", "sit")), "novel")


def test_a_brief_unfamiliar_motion_is_unusual_when_nothing_is_spawned():
    events = run(synthesize([("stand", 4), ("wave", 0.8), ("stand", 4)]), learned("stand"), frozen=True)
    [odd] = about(events, "unusual")
    assert odd.kind == "motion"
    assert "right hand" in odd.description


def test_hidden_legs_do_not_change_the_label():
    times, joints = arrays(synthesize([("wave", 5), ("clap", 5)]))
    joints[:, LEGS] = np.nan
    events = run(frames_of(times, joints), learned("stand", "wave", "clap"))
    assert (usual(events, 1, 5), usual(events, 7, 10)) == (2, 3)
    assert not about(events, "novel")


def test_too_few_joints_are_unknown_and_spawn_nothing():
    times, joints = arrays(synthesize([("stand", 3), ("wave", 4)]))
    joints[90:, 4:] = np.nan
    events = run(frames_of(times, joints))
    assert {(e.cluster, e.novelty, e.familiar) for e in about(events, "activity")[90:]} == {(None, 0, False)}
    assert len(about(events, "novel")) == 1
    assert about(events, "episode")[-1].reason == "unseen"


def test_frozen_answers_with_the_best_cluster_but_starts_no_episode_on_a_guess():
    model = learned("stand", "wave")
    before = model.clusters()
    events = run(synthesize([("sit", 5)]), model, frozen=True)
    assert all(event.cluster is not None and not event.familiar for event in about(events, "activity"))
    assert not about(events, "episode")
    assert model.clusters() == before


def test_a_lost_body_is_announced_and_forgotten():
    frames = synthesize([("sit", 3)], at=(1, 2))
    live = Recognizer()
    events = [event for frame in frames + [Frame(frames[0].sensor, 3 + i / 10, []) for i in range(20)]
              for event in live.update(frame)]  # fmt: skip
    appeared, lost = about(events, "body")
    assert (appeared.state, lost.state, about(events, "episode")[-1].reason) == ("appeared", "lost", "lost")
    assert lost.description.startswith("sitting")
    assert lost.position == about(events, "activity")[-1].position
    assert live.bodies() == []


def test_clusters_that_grow_together_are_merged_into_the_older():
    model = Model()
    run(synthesize([("stand", 5)]), model)
    state = state_of(model)
    state.table.set_rows(state.spawn(1), state.table.rows(1))
    events = run(synthesize([("stand", 3), ("sit", 4)], seed=1), model)
    assert [(e.change, e.cluster, e.into) for e in about(events, "cluster")] == [("merged", 2, 1)]
    assert [cluster.id for cluster in model.clusters()] == [1, 3]


def test_the_stalest_unnamed_cluster_makes_room(monkeypatch):
    monkeypatch.setattr(bookkeeping, "MAX_CLUSTERS", 4)
    events = run(synthesize([(activity, 5) for activity in ("stand", "sit", "wave", "clap")]))
    assert [(e.change, e.cluster) for e in about(events, "cluster")] == [("forgotten", 1), ("forgotten", 2)]
    assert usual(events, 17, 20) == 4


def test_a_whole_recording_in_one_call_gives_the_same_answers():
    times, joints = arrays(synthesize(SCRIPT))
    times[500:] += 5
    joints[700:720] = np.nan
    said = about(run(frames_of(times, joints)), "activity")
    labels = Recognizer().label(times, joints)
    assert labels.cluster.tolist() == [event.cluster or -1 for event in said]
    assert labels.novelty.tolist() == [event.novelty for event in said]


def test_bad_settings_and_frames_are_named():
    body = synthesize([("stand", 0.1)])[0].bodies[0]
    with pytest.raises(InputError, match="threshold"):
        Recognizer(threshold=0)
    with pytest.raises(InputError, match="time: expected finite"):
        Recognizer().update(Frame("a", np.nan, [body]))
    with pytest.raises(InputError, match="same id"):
        Recognizer().update(Frame("a", 0, [body, body]))


def test_a_short_recording_is_described_by_what_most_of_it_shows():
    recognizer = Recognizer()
    list(recognizer.run(synthesize([("stand", 1), ("point", 2)])))
    assert "right hand reaching forward" in recognizer.model.clusters()[-1].description
