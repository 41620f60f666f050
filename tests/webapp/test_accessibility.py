"""Every page in Chromium at 1024 px: axe-core's rules, the page's width, and the keyboard."""

from pathlib import Path

import pytest

from tests.curator import PASSWORD
from tests.world import GUARDED, address_of, each

AXE = Path(__file__).parents[2] / ".venv" / "axe" / "package" / "axe.min.js"
# Only the rules whose findings count are run, and the many passes are counted, since sending them is slow.
EXAMINE = """async () => {
  const mild = axe._audit.rules.filter((rule) => ["minor", "moderate"].includes(rule.impact));
  const rules = Object.fromEntries(mild.map((rule) => [rule.id, { enabled: false }]));
  const { passes, violations } = await axe.run({ iframes: false, resultTypes: ["violations"], rules });
  return { passes: passes.length, violations };
}"""
TOPS = """(rows) => rows.map((row) =>
  [...row.querySelectorAll("a")].map((link) => link.getClientRects()[0].top))"""


@pytest.fixture(scope="module")
def page(browser, world):
    if not AXE.exists():
        pytest.skip("axe-core is not installed (scripts/test --all fetches it with npm)")
    with browser.new_context(viewport={"width": 1024, "height": 768}, base_url=world.settings.url) as context:
        context.add_init_script(path=AXE)
        page = context.new_page()
        page.goto("/login")
        assert faults_of(page) == []
        page.keyboard.type("admin")
        page.keyboard.press("Tab")
        page.keyboard.type(PASSWORD)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        yield page


def faults_of(page):
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    found = page.evaluate(EXAMINE)
    assert found["passes"]
    return [
        (violation["id"], node["html"][:200])
        for violation in found["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


@each(route for route in GUARDED if route.method == "GET")
def test_a_page_has_no_serious_violation_and_fits(page, world, route):
    if not world.as_["admin"].get(address_of(route)).headers["Content-Type"].startswith("text/html"):
        return

    page.goto(address_of(route))

    assert faults_of(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 1024
    for tops in page.locator(".tabs, .places > div").evaluate_all(TOPS):
        assert len(set(tops)) == 1
    # Whatever acts is a real link, button or field, and so can be reached by keyboard.
    assert page.locator("[onclick], a:not([href]), [tabindex='-1']").count() == 0


def test_the_masthead_is_one_line_on_a_laptop(page):
    page.set_viewport_size({"width": 1280, "height": 768})
    page.goto("/")
    menu, user = (page.locator(f".masthead {each}").bounding_box() for each in ("nav", ".user"))
    page.set_viewport_size({"width": 1024, "height": 768})

    assert user["x"] >= menu["x"] + menu["width"]


def test_a_dialog_is_opened_filled_and_left_by_keyboard(page):
    page.goto("/harvests/1")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    for _ in range(10):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == "Endorse":
            break

    page.keyboard.press("Enter")
    page.keyboard.type("Typed without a mouse")

    assert page.locator("#note").input_value() == "Typed without a mouse"
    assert faults_of(page) == []
    page.keyboard.press("Escape")
    assert page.evaluate("document.activeElement.textContent") == "Endorse"
