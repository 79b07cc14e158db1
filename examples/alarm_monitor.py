"""Reports a service's alarms, and says when it cannot see: `python alarm_monitor.py [--host H] [--port N]`."""

import argparse
import asyncio
import sys
from contextlib import suppress
from datetime import datetime

from posewords.device import InputError
from posewords.models import Anomaly
from posewords.stream import AsyncClient, ServiceError, Status


async def report(text: str) -> None:
    """Put your pager or chat message here."""
    print(f"{datetime.now():%H:%M:%S} {text}", flush=True)


async def started(alarm: Anomaly) -> None:
    await report(f"Alarm {alarm.id} ({alarm.kind}) at {alarm.sensor!r}: {alarm.description}")


async def ended(alarm: Anomaly) -> None:
    await report(f"Alarm {alarm.id} ended after {alarm.time - alarm.start:.0f} s ({alarm.reason})")


async def monitor(port: int, host: str, keys: str | None) -> None:
    # With `newest`, a slow report leaves no backlog of statuses. Every alarm still comes, in order.
    async with AsyncClient(port, host, keys=keys, topics=["status"], newest=True) as client:
        already_open = await client.open_alarms()  # one that has only just started also comes as an event
        client.on_alarm(lambda alarm: None if alarm in already_open else started(alarm), ended=ended)
        client.on_link(lost=lambda: report("The service is lost"), restored=lambda: report("The service is back"))
        await report(f"Watching {host}:{port}")
        for alarm in already_open:
            await started(alarm)

        states: dict[str, str] = {}
        async for event in client:  # reading events also calls the callbacks
            if isinstance(event, Status):
                for sensor, health in event.sensors.items():
                    if health["state"] != states.get(sensor):  # a sensor that is not live raises no alarms
                        states[sensor] = health["state"]
                        await report(f"Sensor {sensor!r} is {health['state']}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=5577)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--keys", help="a folder from `posewords keys add`")
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(monitor(**vars(parser.parse_args())))
    except (InputError, ServiceError) as error:
        sys.exit(str(error))
