from pathlib import Path

HERE = Path(__file__).parent
VISIT = HERE.parents[2] / "replay_data" / "one_person.csv"


def test_the_robot_greets_a_wave_in_time(rehearse, model):
    rehearsal, greeted = rehearse(model), []
    robot = rehearsal.client()
    robot.on_start("wave", lambda episode: greeted.append(episode.body))

    rehearsal.load(VISIT)
    rehearsal.step_to(4.0)  # the wave begins here
    assert [each.name for each in robot.state()] == ["stand"]
    rehearsal.step_until(lambda: greeted, within=1.5)
    assert greeted == [1]


def test_the_visit_is_understood_as_before(rehearse, model):
    heard = rehearse(model, topics=["episode"]).play(VISIT)
    assert heard.names == ["stand", "wave", "sit", "wave", "stand"]
    heard.assert_matches(HERE / "visit.json")
