from core_server.authority import Privilege, Scope
from core_server.selection.targets import create_target
from core_server.system.models import StoredParameters
from tests.curator import Curator, text_of
from tests.mail_server import MailServer, post_all
from tests.world import AWKWARD


def record(curator, query="", **fields):
    usual = {
        "patterns": "example.org",
        "agent_name": "Publisher",
        "status": "pending",
        "delegate": -1,
        "access_status": "open",
    }
    return curator.post(f"/authorisations/new{query}", **usual | fields)


def test_a_new_permission_offers_the_seeds_that_it_covers(library, curator):
    library.do(create_target, name="Site", seeds=["https://example.org/"])

    assert record(curator).url.endswith("/permissions/1/link")
    assert "Linked 1 seed." in text_of(curator.press("/permissions/1/link", scope="all"))


def test_a_permission_recorded_from_a_target_leads_back_with_its_seeds_linked(library, curator):
    library.do(create_target, name="Site", seeds=["https://example.org/", "https://example.net/"])

    response = record(curator, "?target=1", delegate=0)

    assert response.url.endswith("/targets/1")
    assert "is linked to 1 seed." in text_of(response)
    assert "Seek permission" in text_of(curator.get("/tray"))


def test_a_refused_form_keeps_what_was_typed_and_saves_nothing(curator):
    response = record(curator, evidence="By phone", agent_email="nobody")

    assert response.status_code == 400
    assert "not an email address" in text_of(response, "#agent_email-error")
    assert "By phone" in response.text
    assert "No authorisations yet" in text_of(curator.get("/authorisations"))


def test_the_second_editor_is_told_and_a_clerk_changes_only_the_filing(library, curator):
    record(curator, status="approved")
    fields = {"agent_name": "Publisher", "starts_on": "2020-01-01", "access_status": "open", "revision": 1}
    curator.press("/permissions/1/edit", patterns="example.net", **fields)
    assert "while you were editing" in text_of(
        curator.post("/permissions/1/edit", patterns="a.example", **fields)
    )

    library.user("clerk", Scope.AGENCY, [Privilege.VIEW_RECORDS, Privilege.MODIFY_AUTHORISATION])
    page = Curator(library.settings.url, "clerk").press(
        "/permissions/1/edit", patterns="*.org", file_reference="F/1"
    )

    assert "Covers example.net First" in text_of(page)
    assert "F/1" in text_of(page)


def test_revoked_harvests_are_listed_and_released(library, curator):
    library.harvested()

    assert "Release all 1" in text_of(curator.press("/permissions/1/revoke", evidence="Stop"))
    assert "Not held" in text_of(curator.press("/permissions/1/release", scope="all"))


def test_an_uploaded_page_is_only_ever_a_download(curator):
    record(curator)
    upload = {"file": ("Māori.html", b"<h1>Yes</h1>", "text/html")}
    curator.http.post(f"{curator.url}/permissions/1/documents/new", {"token": curator.token}, files=upload)

    response = curator.get("/permissions/1/documents/1")

    assert response.content == b"<h1>Yes</h1>"
    assert response.headers["Content-Type"] == "application/octet-stream"
    assert response.headers["Content-Disposition"] == "attachment; filename*=UTF-8''M%C4%81ori.html"


def test_letters_go_once_outlast_an_outage_and_name_who_is_left_out(library, curator):
    record(curator, title=AWKWARD, agent_email="owner@example.org")
    record(curator, patterns="example.net", agent_name="Recluse")
    assert "Recluse has no email address" in text_of(curator.get("/letters/new?scope=all&status=pending"))
    for _ in range(2):
        curator.press("/letters/new", selected=[1, 2], template=1, channel="email", send=1, nonce="n")
    server = MailServer()
    post_all(library, server.settings())
    assert "Waiting" in text_of(curator.get("/letters/1"), "#situation")

    with server:
        post_all(library, server.settings())

    [message] = server.messages
    assert message["Subject"] == f"May Library archive {AWKWARD}?"
    assert text_of(curator.get("/letters/1"), "#situation") == "Sent"
    assert [text_of(curator.get(f"/permissions/{each}"), "#situation .badge") for each in (1, 2)] == [
        "Requested",
        "Pending",
    ]


def test_a_letter_can_be_faxed_or_printed(library, curator):
    record(curator, agent_fax="+64 4 555-0100", agent_address="1 Example Street")
    with library.database.writing() as session:
        session.merge(StoredParameters(id=1, values={"fax_address": "{number}@fax.example"}))
    curator.press("/letters/new", selected=1, template=1, channel="fax", send=1)
    with MailServer() as server:
        post_all(library, server.settings())

    assert server.envelopes[0].rcpt_tos == ["6445550100@fax.example"]
    sheet = curator.press("/letters/new", selected=1, template=1, channel="print", send=1)
    assert "1 Example Street" in text_of(sheet, ".sheet")


def test_a_template_is_previewed_unsaved_and_an_unknown_placeholder_named(curator):
    fields = {"name": "Short", "kind": "any", "subject": "Hello"}
    assert "no placeholder {site_nam}" in text_of(curator.post("/templates/1", body="{site_nam}", **fields))
    preview = curator.press("/templates/1", body="For {site_name}", preview=1, **fields)
    assert "For Example website" in text_of(preview, "#preview")
    assert "Short" not in text_of(curator.get("/templates"))

    assert "saved" in text_of(curator.press("/templates/1", body="Long " * 2000, **fields))
    assert "Long Long" in text_of(curator.get("/templates/1"), "#preview")


def test_waiting_tasks_are_not_mistaken_for_harvests_still_to_hold(curator):
    record(curator)
    curator.press("/permissions/1/delegate", delegate=0)

    assert "still working" not in text_of(curator.get("/permissions/1/harvests"))


def test_an_exclusion_reaches_the_harvest_and_can_be_removed(library, curator):
    harvest = library.queue()
    curator.press("/permissions/1/exclusions/new", pattern="https://example.org/shop/*", reason="Prices")
    library.start(harvest)

    assert library.look(harvest, lambda it: it.exclusions) == ["example.org/shop"]
    assert "No part of the site" in text_of(curator.press("/permissions/1/exclusions/1/delete"))


def test_a_renewal_is_added_approved_and_given_the_seeds(library, curator):
    library.queue()
    renewal = {"patterns": "example.org", "agent_name": "the publisher", "status": "pending", "delegate": -1}
    curator.press("/authorisations/1/permissions/new", access_status="embargoed", **renewal)
    assert "Granted 2 Jan 2020" in text_of(curator.press("/permissions/2/approve", on="2020-01-02"))

    assert "Transferred 1 seed" in text_of(curator.press("/permissions/1/transfer", to=2))
    assert "Took over 1 seed" in text_of(curator.get("/authorisations/1/history"))


def test_an_authorisation_is_edited_copied_and_disabled(curator):
    record(curator, status="approved")
    curator.press("/authorisations/1/edit", title="Gazette", revision=1)

    assert "Gazette (copy)" in text_of(curator.press("/authorisations/1/copy"), "h1")
    assert "Approved (disabled)" in text_of(curator.press("/authorisations/1/disable"))
    assert "disabled" not in text_of(curator.press("/authorisations/1/enable"), ".badge")
    assert "is called “gazette” already" in text_of(record(curator, title="gazette"))


def test_an_agents_details_change_only_on_its_own_page(curator):
    record(curator)
    curator.press("/authorising-agents/1/edit", name="Publisher", email="a@example.org", revision=1)

    assert "recorded already" in text_of(record(curator, patterns="example.net", agent_email="b@example.org"))
    assert curator.post("/authorising-agents/1/delete").status_code == 409
    curator.press("/authorising-agents/new", name="Spare")
    assert "Spare" not in text_of(curator.press("/authorising-agents/2/delete"))


def test_a_template_of_an_unknown_kind_is_refused_and_kept_as_typed(curator):
    for path in ("/templates/new", "/templates/1"):
        response = curator.post(path, name="Typed", subject="Hello", body="Kept", kind="bad")

        assert response.status_code == 400
        assert "Kept" in response.text
