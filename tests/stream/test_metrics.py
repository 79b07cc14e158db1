from dataclasses import replace
from urllib.request import urlopen

import pytest
from prometheus_client.parser import text_string_to_metric_families

from posewords.device import InputError, synthesize
from posewords.stream import Client, Sender
from posewords.stream.server import metrics

ODD = 'hall"} 1\nposewords_up{a="\\'


def scrape(address):
    with urlopen(address, timeout=10) as response:
        families = list(text_string_to_metric_families(response.read().decode()))
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_the_metrics_are_the_status_and_a_sensors_name_stays_a_label(service):
    frames = [replace(frame, sensor=ODD) for frame in synthesize([("wave", 3)], body="ann")]
    with Client(service.port) as client, Sender(service.port) as sender:
        sender.stream(frames)
        client.run(until_end=True)
    with metrics.serve_metrics({"port": service.port}) as address:
        found = scrape(address)
    assert found["posewords_frames_total",] == found["posewords_sensor_frames_total", ODD] == len(frames)
    assert (found["posewords_up",], found["posewords_clusters",], found["posewords_sensor_live", ODD]) == (1, 1, 0)
    assert found["posewords_unacknowledged_alarms",] == 0
    assert {key[1:] for key in found} == {(), (ODD,)}


def test_many_scrapes_ask_the_service_once(service, monkeypatch):
    monkeypatch.setattr(metrics, "monotonic", lambda: now)
    now = 100.0
    with metrics.serve_metrics({"port": service.port}) as address:
        (uptime,) = {scrape(address)["posewords_uptime_seconds",] for _ in range(5)}
        now += 1
        assert scrape(address)["posewords_uptime_seconds",] > uptime


def test_a_service_that_does_not_answer_is_down(unattended, monkeypatch):
    monkeypatch.setattr(metrics, "PATIENCE", 0.1)
    with metrics.serve_metrics({"port": unattended.port}) as address:
        assert scrape(address) == {("posewords_up",): 0}


def test_a_port_in_use_is_named(service):
    with pytest.raises(InputError, match=f"127.0.0.1:{service.port}: "), metrics.serve_metrics({}, port=service.port):
        pass
