"""The pages that look into a harvest and amend it, without an agent to ask."""

import pytest
from playwright.sync_api import expect

from tests.curator import PASSWORD, text_of
from tests.system.browsing import log_in, press


@pytest.mark.parametrize(
    ("form", "label", "button", "outcome"),
    [
        ("exclusion?reach=containing&text=news", "Host, folder, text", "Add the exclusion", "“777”"),
        ("limit?setting=max_documents&value=5000", "New value", "Change the limit", "to 777 documents"),
    ],
)
def test_a_preview_cannot_be_applied_once_its_field_is_edited(browser, library, form, label, button, outcome):
    harvest, _ = library.running()
    with browser.new_context() as context:
        page = context.new_page()
        log_in(page, f"{library.settings.url}/harvests/{harvest}/amendments/{form}", PASSWORD)
        expect(page.get_by_role("button", name=button)).to_be_visible()
        page.wait_for_load_state()

        page.get_by_label(label).fill("777")

        expect(page.get_by_role("button", name=button)).to_have_count(0)
        press(page, "Preview")
        press(page, button)
        expect(page.locator("#amendments")).to_contain_text(outcome)


def test_a_limits_form_is_for_that_limit_alone(library, curator):
    harvest, _ = library.running()
    form = f"/harvests/{harvest}/amendments/limit"

    shown = text_of(curator.get(form, params={"setting": "max_time"}))

    assert "Change the time limit" in shown
    assert "Such as 12 hours or 3 days." in shown
    assert curator.get(form, params={"setting": "politeness"}).status_code == 404
    assert curator.post(form, setting="politeness", value="none").status_code == 404


def test_an_aborted_harvest_does_not_claim_that_an_address_was_never_found(library, curator):
    harvest, _ = library.running()
    curator.press(f"/harvests/{harvest}/abort")

    shown = text_of(curator.get(f"/harvests/{harvest}/left-out", params={"url": "example.org"}))

    assert "Aborted" in shown
    assert "Why is a page missing?" not in shown
