"""A late, reloaded, cut off or tenth tab shows what one that was always open does. These run in Chromium."""

import re

from playwright.sync_api import expect

from posewords.app.console import page as page_socket
from posewords.app.console import relay, server
from posewords.app.console.guard import Guard
from posewords.app.console.server import Console
from posewords.device import synthesize
from posewords.models import Model
from posewords.stream import Client, Sender, Service


def linked(page, words="Connected"):
    expect(page.locator("#link")).to_have_text(words)
    return page


def trouble(page):
    return page.get_by_role("region", name="State of the service")


def test_every_tab_shows_the_same(service, client, camera, visit):
    def check(page):
        expect(page.get_by_role("main").get_by_role("article").filter(has_text="Person 1")).to_contain_text("waving")
        expect(page.get_by_role("button", name=re.compile("Undo naming.*waving"))).to_be_enabled()
        expect(trouble(page)).to_have_text(re.compile("^Learning is paused"))
        expect(page).to_have_title(re.compile("fall", re.IGNORECASE))

    with Console({"port": service.port}) as console:
        first = linked(visit(console.address))
        camera.show(synthesize([("stand", 4), ("fall", 3), ("stand", 3), ("wave", 6)]))
        client.name(client.state()[0].cluster, "waving")
        client.freeze()
        camera.show(synthesize([("stand", 4), ("fall", 3), ("stand", 3), ("wave", 9)])[16 * 30 :])
        check(first)
        reloaded = visit(console.address)
        reloaded.reload()
        check(reloaded)
        reloaded.close()
        # What limits a browser's tabs is their connections, so eight of them need no page of their own.
        first.evaluate("""window.others = [...Array(8)].map(() => new WebSocket(`ws://${location.host}/api/socket`))""")
        first.wait_for_function("() => others.every((socket) => socket.readyState === WebSocket.OPEN)")
        tenth = visit(console.address, width=320)
        check(tenth)
        assert tenth.evaluate("document.documentElement.scrollWidth") == 320

    expect(trouble(linked(first, "Not connected"))).to_contain_text("The console cannot be reached")
    expect(first.get_by_text("Nobody is in view")).to_be_hidden()
    client.freeze(False)
    client.acknowledge(everything=True)
    with Console({"port": service.port}, port=console.port):
        for page in (first, tenth):
            expect(trouble(linked(page))).to_be_empty()
            expect(page).not_to_have_title(re.compile("fall", re.IGNORECASE))
            expect(page.get_by_role("article").filter(has_text="Person 1")).to_contain_text("waving")


def test_after_a_restart_nothing_of_the_old_service_is_left_and_a_failing_save_stays_shown(visit, play, monkeypatch):
    monkeypatch.setattr(relay, "PATIENCE", 1.0)
    old = Service(port=0)
    with Console({"port": old.port}) as console:
        with old, Client(old.port) as client:
            play(old.port, synthesize([("wave", 4), ("squat", 4)]))
            client.name(1, "waving")
            page = visit(console.address)
            expect(page.get_by_role("banner")).to_contain_text("waving")
            expect(page.get_by_role("main")).to_contain_text("Activity 2")
        expect(trouble(page)).to_contain_text("The service does not answer")
        expect(page.get_by_role("button", name=re.compile("^Undo"))).to_be_disabled()
        with Service(port=old.port), Sender(old.port) as sender, monkeypatch.context() as disk:
            sender.stream(synthesize([("sit", 4)]))
            expect(linked(page).get_by_role("main")).to_contain_text("Activity 1")
            expect(page.locator("body")).not_to_contain_text(re.compile("waving|Activity 2"))
            disk.setattr(Model, "save_error", "the disk is full")
            for _ in range(2):
                expect(trouble(page)).to_have_text("Changes are not being saved: the disk is full")
                page.reload()
            disk.undo()
            expect(trouble(linked(page))).to_be_empty()


def test_a_token_is_used_once_and_a_page_that_is_kept_out_says_why(service, visit, monkeypatch):
    # The guard is told of a public address, while the socket stays on loopback.
    monkeypatch.setattr(server, "Guard", lambda bind, _, port, keyed: Guard(bind, "0.0.0.0", port, keyed=keyed))
    monkeypatch.setattr(page_socket, "MAX_PAGES", 1)
    with Console({"port": service.port}) as console:
        assert "?token=" in console.address
        first = linked(visit(console.address))
        assert "token" not in first.url
        second = visit(first.url)
        expect(trouble(second)).to_contain_text("open already")
        first.close()
        linked(second)
    with Console({"port": service.port}, port=console.port):
        expect(trouble(second)).to_contain_text("The console has a new token")
