"""A short pass in the system's Firefox, by Mozilla's Marionette, since Playwright needs a build of its own."""

import os
import shutil

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from posewords.device import synthesize

OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0}
PAINTED = """const canvas = document.querySelector(arguments[0] + " canvas");
const blank = Object.assign(document.createElement("canvas"), { width: canvas?.width, height: canvas?.height });
return Boolean(canvas) && canvas.toDataURL() !== blank.toDataURL();"""
NOTE_ERRORS = """
for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"]) {
  addEventListener(kind, (event) => (document.body.dataset.fault = event.message ?? event.reason ?? kind));
}"""


@pytest.fixture
def firefox(tmp_path):
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs a browser: put firefox-esr on the PATH")
    places = {"workspace": str(tmp_path), "gecko_log": str(tmp_path)}
    driver = Marionette(bin=path, app="fxdesktop", port=0, headless=True, prefs=OFFLINE, **places)
    try:
        driver.start_session()
        driver.set_window_rect(width=1280, height=1000)
        driver.timeout.implicit = 20
        yield driver
    finally:
        driver.cleanup()


def test_every_view_shows_and_an_activity_can_be_named(console, client, camera, firefox):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def until(condition):
        Wait(firefox, timeout=20).until(lambda _: condition())

    def show(view, figure):
        find(f'nav a[href="#{view}"]').click()
        until(lambda: firefox.execute_script(PAINTED, [figure]))

    camera.show(synthesize([("sit", 6), ("wave", 4), ("stand", 4), ("fall", 4)]))
    firefox.navigate(console.address)
    firefox.execute_script(NOTE_ERRORS)
    show("live", ".live-person")
    until(lambda: "Fall" in firefox.title)

    show("activities", ".activity")
    find('[aria-label="Name Activity 1"]').click()
    find("dialog [role=combobox]").send_keys("<b>sitting</b>")
    find("dialog [role=combobox]").send_keys(Keys.ENTER)  # Marionette lets nothing render between one call's keys
    until(lambda: firefox.execute_script("return !document.querySelector('dialog')"))
    assert find('[data-activity="1"] h3').text == "<b>sitting</b>"
    assert client.clusters()[0]["name"] == "<b>sitting</b>"

    show("teach", ".teach-stage")
    assert "<b>sitting</b>" in find(".teach-name").text
    show("sort", ".sort-episode")
    find('nav a[href="#diary"]').click()
    find('[aria-label="Replay Person 1"]').send_keys(Keys.ENTER)
    until(lambda: firefox.execute_script(PAINTED, [".diary-stretch"]))
    assert find(".diary-what h3").text == "<b>sitting</b>"
    assert find("body").get_attribute("data-fault") is None
