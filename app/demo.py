"""The whole pipeline on a built-in recording."""

import click

from ..device import demo_recording
from ..stream import Client, Sender
from .story import STORY_TOPICS, cluster_table, count, is_news, tell
from .terminal import compile_first, say


@click.command()
def demo() -> None:
    """Find and explain the activities in a synthetic recording.

    Starts a service on free ports with no model and no labels, sends it the recording, and tells what a subscriber
    hears. Nothing is written.
    """
    from ..stream import Service

    compile_first()
    frames = demo_recording()
    with Service(port=0) as service, Client(service.port, topics=STORY_TOPICS) as client:
        seconds = frames[-1].time - frames[0].time
        say(f"Sending {seconds:.0f} s of synthetic skeletons to an untrained service on port {service.port}.")
        say()
        with Sender(service.port) as sender:
            sender.stream(frames)
        for event in filter(is_news, client.events(until_end=True)):
            say(tell(event))
        clusters = client.clusters()
    say()
    say(f"Without labels, it found {count(len(clusters), 'activity', 'activities')}:")
    say()
    for line in cluster_table(clusters):
        say(line)
    say()
    say("Try your own: `posewords recognize FILE`, or `posewords serve --source FILE` with `posewords watch`.")
