"""The parts that the views share, each mounted by itself in the page, against a real service."""

import pytest
from playwright.sync_api import expect

from posewords.device import synthesize

MOUNT = """async (body) => {
    const paths = ["core/preact", "core/service", "core/steady", "parts/action-button", "parts/name-picker"];
    const parts = Object.assign({}, ...await Promise.all(paths.map((path) => import(`/static/${path}.js`))));
    const place = Object.assign(document.createElement("div"), { id: "part" });
    document.querySelector("main").before(place);
    parts.render(parts.h(() => body(parts)), place);
}"""
PICKER = """({ html, NamePicker }) => html`
    <${NamePicker} label="Pick" draft="test" onPick=${(name, row) => picked.push([name, row?.id ?? null])} />`"""
LIST = """({ html, useQuery, useSteady, ActionButton }) => {
    const steady = useSteady(useQuery("clusters", { order: "name" }).data?.clusters.filter((row) => row.name));
    return html`<div tabindex="-1" ...${steady.props}>
        ${steady.items.map(({ id, name }) => html`<p key=${id}>
            <${ActionButton} op="forget" args=${{ cluster: id }} confirm=${id === 3 && { title: "Sure?" }}>${name}<//>
        </p>`)}
        <output>${steady.waiting}</output>
    </div>`;
}"""


@pytest.fixture
def page(service, console, client, play, visit):
    play(service.port, synthesize([("wave", 4), ("sit", 4), ("point", 4), ("squat", 4)]))
    for cluster, name in enumerate(("bowing", "sitting down", "visiting"), 1):
        client.name(cluster, name)
    return visit(console.address + "#diary")


def mount(page, body):
    expect(page.locator("#link")).to_have_text("Connected")
    page.evaluate(f"() => ((window.picked = []), ({MOUNT})({body}))")
    return page.locator("#part")


def test_the_picker_completes_a_name_explains_a_bad_one_and_keeps_a_draft(page):
    part = mount(page, PICKER)
    field = part.get_by_role("combobox")
    for text, keys in (("sitt", []), ("sitt", ["ArrowDown"]), ("  VISITING. ", []), ("ing", [])):
        field.fill(text)
        expect(part.get_by_role("listbox")).to_be_visible()
        for key in (*keys, "Enter"):
            field.press(key)
        expect(field).to_have_value("")
    assert page.evaluate("picked") == [["sitting down", 2], ["sitt", None], ["visiting", 3], ["ing", None]]
    for text, help in (("   ", "Type a name"), ("x" * 101, "100 characters")):
        field.fill(text)
        field.press("Enter")
        expect(part.get_by_role("alert")).to_contain_text(help)
    page.reload()
    expect(mount(page, PICKER).get_by_role("combobox")).to_have_value("x" * 101)


def test_a_list_keeps_still_under_the_hand_a_double_click_acts_once_and_the_focus_stays(page, client):
    part = mount(page, LIST)
    buttons = part.get_by_role("button")
    expect(buttons).to_have_count(3)
    buttons.first.hover()
    client.name(4, "a new one")
    client.name(1, "waving")
    expect(buttons).to_have_text(["waving", "sitting down", "visiting"])
    expect(part.get_by_role("status")).to_have_text("1")

    buttons.first.dblclick(delay=100)
    expect(buttons).to_have_text(["sitting down", "visiting"])
    expect(part.locator("> div:focus-within")).to_be_visible()  # the second press may reach the next button
    buttons.last.press("Enter")
    expect(page.get_by_role("dialog", name="Sure?").get_by_role("button", name="Cancel")).to_be_focused()
    page.keyboard.press("Escape")
    expect(buttons.last).to_be_focused()

    page.get_by_role("link", name="Diary").click()
    expect(buttons).to_have_text(["a new one", "sitting down", "visiting"])
