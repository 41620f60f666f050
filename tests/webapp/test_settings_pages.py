"""Parameters, reasons, flags and profiles."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from core_server.authority import Privilege, Scope
from core_server.profiles.services import get_profile
from core_server.system.parameters import Parameters
from core_server.targets.models import Target
from harvestry_common.errors import BadSetting
from harvestry_common.profile import Profile, make_profile
from tests.curator import Curator, text_of
from webapp.profile_form import OverridesForm
from webapp.profile_words import SECTIONS, as_typed
from webapp.visit import Fields

AWKWARD = '=News "daily" <b>Māori</b>'


def filled(response):
    """What a browser would send from the page's form."""
    form, fields = LexborHTMLParser(response.text).css("main form")[-1], {}
    for each in form.css("input"):
        if each.attributes["type"] not in ("checkbox", "radio") or "checked" in each.attributes:
            fields[each.attributes["name"]] = each.attributes.get("value") or ""
    for each in form.css("select"):
        fields[each.attributes["name"]] = (each.css_first("[selected]") or each.css_first("option")).attrs[
            "value"
        ]
    return fields | {each.attributes["name"]: each.text() for each in form.css("textarea")}


def save(curator, path, **changes):
    return curator.post(path, **filled(curator.get(path)) | changes)


def test_every_parameter_has_a_field_and_a_refusal_keeps_what_was_typed(curator):
    stale = filled(curator.get("/parameters"))
    assert set(Parameters.model_fields) <= set(stale)

    refused = save(curator, "/parameters", days_to_schedule="999", login_contact=AWKWARD)
    assert "from 1 to 366" in text_of(refused, ".error")
    assert curator.post("/parameters", **filled(refused) | {"days_to_schedule": "30"}).ok

    assert AWKWARD in text_of(curator.get("/parameters/history"))
    assert "while you were editing" in text_of(curator.post("/parameters", **stale))


def test_a_reason_is_added_retired_and_has_a_history(curator):
    listed = LexborHTMLParser(save(curator, "/reasons/new", name=AWKWARD).text)
    (home,) = [each.attributes["href"] for each in listed.css("td > a") if each.text() == AWKWARD]

    assert "already in use" in text_of(save(curator, "/reasons/new", name=AWKWARD.upper()), ".error")
    assert "for both" in text_of(curator.post(home, name="Neither"), ".error")
    assert "Retired" in text_of(curator.press(f"{home}/retire"), "tbody")
    assert "Active: yes → no" in text_of(curator.get(f"{home}/history"))
    assert AWKWARD not in text_of(curator.press(f"{home}/delete"))


def test_a_flag_is_drawn_without_inline_styles(curator):
    save(curator, "/flags/new", name=AWKWARD)
    listed = save(curator, "/flags/1", colour="#FFFFFF")

    badge = LexborHTMLParser(listed.text).css_first(".flag")
    assert (badge.text(), badge.css_first("path").attributes["fill"]) == (AWKWARD, "#ffffff")
    assert "style=" not in listed.text
    assert "#b9862f → #ffffff" in text_of(curator.get("/flags/1/history"))


@pytest.mark.parametrize("path", ["/reasons", "/flags", "/profiles"])
def test_each_agency_has_its_own(library, curator, path):
    museum = library.user("stranger", Scope.AGENCY, agency="Museum").agency_id
    stranger = Curator(library.settings.url, "stranger")

    assert save(curator, f"{path}/new?agency={museum}", name="Theirs").ok

    assert "Theirs" in text_of(stranger.get(path))
    assert "Theirs" not in text_of(curator.get(path))
    assert stranger.get(f"{path}?agency=1").status_code == 403
    assert stranger.post(f"{path}/new?agency=1", name="Ours").status_code == 403


def test_the_form_has_every_setting_and_saving_it_unchanged_makes_no_version(curator):
    assert set(Profile.model_fields) <= set(filled(curator.get("/profiles/1/edit")))
    assert "as version 1" in text_of(save(curator, "/profiles/1/edit"))


@pytest.mark.parametrize("amount", [0, 1, 59, 5400, 1000, 1234567, 2**30, 1500 * 10**6, 10**10, 10**18])
def test_amounts_read_back_exactly(amount):
    settings = dict.fromkeys(["max_bytes", "max_time", "max_documents"], amount)

    assert make_profile(as_typed(settings)) == make_profile(settings)


def test_a_bad_expression_is_refused_by_its_line_and_good_ones_are_kept_as_typed(library, curator):
    good = r'.*\.(pdf|"zip")<\d+>'

    refused = save(curator, "/profiles/new", name=AWKWARD, exclude=f"{good}\r\n\r\n*.pdf")
    assert "line 3, *.pdf" in text_of(refused, "#exclude-error")
    saved = curator.post("/profiles/new", **filled(refused) | {"exclude": good})

    assert text_of(saved, "h1") == AWKWARD
    assert library.do(get_profile, 2).settings["exclude"] == [good]
    assert {AWKWARD, good} <= set(filled(curator.get("/profiles/2/edit")).values())


def test_versions_show_their_differences_and_are_restored(curator):
    save(curator, "/profiles/1/edit", max_bytes="10,000,000,001")
    assert "Size limit: 10 GB → 10,000,000,001 bytes" in text_of(curator.get("/profiles/1/versions"))

    restored = curator.press("/profiles/1/versions/1/restore")

    assert "Version 3 has the settings of version 1" in text_of(restored)
    assert filled(curator.get("/profiles/1/edit"))["max_bytes"] == "10 GB"


def test_a_profile_is_exported_imported_made_the_default_and_takes_over(library, curator):
    def upload(content):
        files, url = {"file": ("profile.json", content)}, f"{curator.url}/profiles/import"
        return curator.http.post(url, {"token": curator.token}, files=files, timeout=60)

    library.queue()
    assert "line 1" in text_of(upload(b"{"), "#file-error")
    assert "Choose a file" in text_of(curator.post("/profiles/import"), "#file-error")

    assert text_of(upload(curator.get("/profiles/1/export").content), "h1") == "Standard (2)"
    curator.press("/profiles/2/default")
    assert "Transferred 1 target" in text_of(save(curator, "/profiles/1/transfer"))
    assert text_of(curator.press("/profiles/1/delete"), "td > a") == "Standard (2)"


def test_a_curator_reads_a_profile_but_cannot_change_it(library):
    library.user("reader", Scope.AGENCY, [Privilege.VIEW_RECORDS])
    reader = Curator(library.settings.url, "reader")

    assert text_of(reader.get("/profiles/1"), "#actions") == "Export"
    assert reader.get("/profiles/1/edit").status_code == reader.post("/profiles/1/copy").status_code == 403


def test_overrides_hold_only_what_was_filled_in(library):
    library.queue()
    assert sorted(name for names in SECTIONS.values() for name in names) == sorted(Profile.model_fields)

    with library.database.reading() as session:
        target = session.get(Target, 1)
        target.overrides = {"offsite": False, "max_bytes": 0, "exclude": [".*a", ".*b"]}
        shown = OverridesForm.of(None, target)
        assert shown.overrides() == target.overrides
        sent = OverridesForm.of(Fields(dict.fromkeys(Profile.model_fields, "") | {"max_time": "2h"}), target)
        assert sent.validate()
        assert sent.overrides() == {"max_time": 7200}
        with pytest.raises(BadSetting, match="line 2"):
            OverridesForm.of(Fields({"include": ".*a\n("}), target).overrides()
