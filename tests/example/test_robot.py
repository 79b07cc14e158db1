from pathlib import Path

from posewords.stream import Rehearsal

VISIT = Path(__file__).parents[2] / "replay_data" / "one_person.csv"


def test_the_visit_is_understood(model):
    with Rehearsal(model) as rehearsal:
        heard = rehearsal.play(VISIT)
    assert heard.names == ["stand", "wave", "sit", "wave", "stand"]


def test_the_robot_greets_each_wave(model):
    greeted = []
    with Rehearsal(model) as rehearsal:
        robot = rehearsal.client()  # or your own program, given rehearsal.port
        robot.on_start("wave", lambda episode: greeted.append(episode.body))
        rehearsal.start(VISIT)
        robot.run(until_end=True)
        rehearsal.finish()
    assert greeted == [1, 1]
