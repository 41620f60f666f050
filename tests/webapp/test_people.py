"""The pages for users, roles, agencies, ownership and one's own account."""

import pytest
from sqlalchemy import select

from core_server.accounts.models import Agency
from core_server.authority import Privilege, Scope
from core_server.letters.models import LetterTemplate
from core_server.profiles.choosing import default_profile
from core_server.system.choices import reasons_for
from tests.curator import Curator, text_of
from tests.people import fields_of, member, post_login, role_id, stored, submit
from tests.world import AWKWARD


def agency(library, number=1):
    with library.database.reading() as session:
        return session.get(Agency, number)


def test_a_new_agency_is_furnished_and_its_administrator_takes_it_from_there(library, curator):
    page = submit(curator, "/agencies/new", name=AWKWARD, time_zone="Europe/Oslo", yearly_budget="1.5 TB")
    assert text_of(page, "h1") == AWKWARD
    assert agency(library, 2).yearly_budget == 1_500_000_000_000
    with library.database.reading() as session:
        assert default_profile(session, 2)
        assert reasons_for(session, 2, targets=True)
        assert session.scalar(select(LetterTemplate).where(LetterTemplate.agency_id == 2))

    form = fields_of(curator.get("/users/new?agency=2"))
    roles = role_id(library, "Agency administrator", 2)
    curator.press("/users/new?agency=2", **form | {"username": "Manager", "role_ids": roles})
    manager = Curator(curator.url, "manager", form["new_password"])
    assert text_of(manager.get("/users"), "h1") == "Choose a new password"
    assert manager.post("/roles/new", name="Early").url.endswith("/account/password")
    new = dict.fromkeys(("new_password", "repeated"), "one of their own")
    manager.press("/account/password", current_password=form["new_password"], **new)

    assert text_of(manager.get("/users"), "tbody a") == "manager"
    assert "Europe/Oslo" in text_of(manager.get("/agencies/2"), "footer")
    for path in (
        "/agencies/new",
        "/agencies/1",
        "/users/new?agency=1",
        "/roles/new?agency=1",
        "/roles/new?copy=1",
    ):
        assert manager.get(path).status_code == 403
    assert form["new_password"] not in curator.get("/users/2/history").text
    assert "argon2" not in curator.get("/users/2/history").text


@pytest.mark.parametrize(
    ("path", "field", "typed"),
    [
        ("/agencies/new", "name", "LIBRARY"),
        ("/agencies/1/edit", "yearly_budget", "1,5 TB"),
        ("/agencies/1/edit", "keep_archived_days", "0"),
        ("/agencies/1/edit", "keep_archived_days", "9" * 30),
        ("/agencies/1/edit", "logo_url", "javascript:alert(1)"),
        ("/agencies/1/edit", "email", "not an address"),
        ("/users/new", "username", "ADMIN"),
        ("/users/new", "username", "two words"),
        ("/users/new", "new_password", "short"),
        ("/users/1/edit", "username", "root"),
        ("/users/1/edit", "phone", "1" * 41),
        ("/roles/new", "name", "reader"),
        ("/account", "email", "a@example.org, b@example.org"),
    ],
)
def test_a_bad_value_is_marked_and_kept(curator, path, field, typed):
    needed = {"username": "someone"} if path == "/users/new" else {}

    page = submit(curator, path, **needed | {field: typed})

    assert page.status_code == 400
    assert text_of(page, f"#{field}-error")
    assert fields_of(page)[field] == typed


def test_a_time_zone_must_be_one_on_the_list(curator):
    assert text_of(submit(curator, "/agencies/1/edit", time_zone="../Mars"), "#time_zone-error")


@pytest.mark.parametrize("typed", ["", "500 GB", "1.25 TB", "2 GiB", "1,234,567,891 bytes"])
def test_saving_an_agency_again_does_not_round_its_budget(library, curator, typed):
    submit(curator, "/agencies/1/edit", yearly_budget=typed)
    saved = agency(library)

    assert fields_of(curator.get("/agencies/1/edit"))["yearly_budget"] == typed
    submit(curator, "/agencies/1/edit")
    assert agency(library).revision == saved.revision


@pytest.mark.parametrize(
    ("record", "field"), [("/agencies/1", "phone"), ("/users/1", "full_name"), ("/roles/1", "description")]
)
def test_the_second_of_two_editors_is_told_and_the_history_has_before_and_after(curator, record, field):
    opened = fields_of(curator.get(f"{record}/edit"))
    assert submit(curator, f"{record}/edit", **{field: "First"}).ok

    told = curator.post(f"{record}/edit", **opened | {field: "Second"})

    assert "changed this while you were editing" in text_of(told)
    assert curator.post(f"{record}/edit", **fields_of(told)).ok
    assert "First → Second" in text_of(curator.get(f"{record}/history"))


def test_managers_see_a_history_without_the_privilege_to_view_records(library):
    managing = [Privilege.MANAGE_USERS, Privilege.MANAGE_ROLES, Privilege.MANAGE_AGENCIES]
    library.user("manager", Scope.AGENCY, managing)
    member(library, "reader", "Reader")
    manager, reader = (Curator(library.settings.url, name) for name in ("manager", "reader"))

    for path in ("/users/1/history", "/users/1/logins", "/roles/1/history", "/agencies/1/history"):
        assert (manager.get(path).status_code, reader.get(path).status_code) == (200, 403)
    assert text_of(manager.get("/users/1"), "#actions") == ""


def test_a_copied_role_is_changed_given_and_applies_at_once(library, curator):
    user = member(library, "intern").user_id
    intern = Curator(curator.url, "intern")
    refused = intern.get("/")
    assert (refused.status_code, text_of(refused, "h1")) == (403, "You have no role yet")
    assert "contact your Harvestry administrator" in text_of(refused)

    copy = f"/roles/new?copy={role_id(library, 'Reader')}"
    page = submit(curator, copy, name="Intern", view_reports="none", annotate="owner")
    submit(curator, f"/users/{user}/edit", role_ids=role_id(library, "Intern"))

    assert text_of(page, "td.tight") == "View records Own agency Annotate Own records"
    assert text_of(intern.get("/"), "h1") == "Dashboard"
    assert "Your roles: Intern." in text_of(intern.get("/account/privileges"))
    assert "Roles: (empty) → Intern" in text_of(curator.get(f"/users/{user}/history")).replace(" :", ":")

    submit(curator, f"/users/{user}/edit", role_ids=[])
    assert intern.get("/").status_code == 403
    assert "Intern" not in text_of(curator.press(f"/roles/{role_id(library, 'Intern')}/delete"))


def test_forms_offer_no_more_than_the_manager_holds_and_refuse_it_all_the_same(library):
    manager = member(library, "manager", "Agency administrator").user_id
    curator = Curator(library.settings.url, "manager")

    assert "All agencies" not in text_of(curator.get("/roles/new"), "label")
    assert "Administrator:" not in text_of(curator.get("/users/new"), "label")
    assert submit(curator, "/roles/new", name="More", view_records="all").status_code == 403
    assert (
        submit(curator, f"/users/{manager}/edit", role_ids=role_id(library, "Administrator")).status_code
        == 403
    )
    assert curator.post("/users/1/password", new_password="a stolen account").status_code == 403


def test_users_keep_their_own_details_and_nothing_else(library):
    member(library, "reader", "Reader")
    reader = Curator(library.settings.url, "reader")
    assert "Give an email address" in text_of(submit(reader, "/account", tasks_by_email="y"))

    wanted = {"email": "reader@example.org", "tasks_by_email": "y", "general_notifications": []}
    submit(reader, "/account", full_name=AWKWARD, username="boss", role_ids=1, agency_id=2, **wanted)

    user = stored(library, "reader")
    assert (user.full_name, user.tasks_by_email, user.general_notifications) == (AWKWARD, True, False)
    assert [each.name for each in user.roles] == ["Reader"]


def test_a_password_set_by_a_manager_ends_logins_unlocks_and_must_be_changed(library, curator):
    user = member(library, "reader", "Reader").user_id
    before = Curator(curator.url, "reader")
    assert [post_login(library, "reader", "wrong").status_code for _ in range(6)][-1] == 429

    curator.press(f"/users/{user}/password", new_password="a temporary one")

    assert before.get("/").url.endswith("/login")
    assert Curator(curator.url, "reader", "a temporary one").get("/").url.endswith("/account/password")
    assert "Gave a wrong password" in text_of(curator.get(f"/users/{user}/logins"))
    assert "under Your account" in text_of(
        curator.post("/users/1/password", new_password="without the old one")
    )


def test_a_forced_change_reaches_an_open_login_which_can_still_log_out(library, curator):
    user = member(library, "reader", "Reader").user_id
    reader = Curator(curator.url, "reader")

    curator.press(f"/users/{user}/force-change")

    assert reader.get("/harvests").url.endswith("/account/password")
    assert reader.press("/logout").url.endswith("/login")


def test_someone_leaves_in_one_step_and_can_come_back(library, curator):
    leaver = library.user("leaver", Scope.AGENCY)
    library.queue(by=leaver)
    before, home = Curator(curator.url, "leaver"), f"/users/{leaver.user_id}"
    assert "They own 1 target and 1 harvest" in text_of(curator.get(f"{home}/deactivate"))
    assert text_of(submit(curator, f"{home}/deactivate"), "#successor_id-error")

    page = submit(curator, f"{home}/deactivate", successor_id=1)

    assert "Their successor has 1 target and 1 harvest" in text_of(page)
    assert "has been deactivated. For help, contact" in text_of(post_login(library, "leaver"))
    assert "deactivated" not in text_of(post_login(library, "leaver", "wrong"))
    assert text_of(curator.get("/users?state=deactivated&q=LEAV"), "tbody a") == "leaver"

    curator.press(f"{home}/reactivate")

    assert before.get("/").url.endswith("/login")
    assert post_login(library, "leaver").status_code == 303


def test_a_colleagues_records_are_claimed_by_kind(library):
    library.queue()
    member(library, "approver", "Approver")
    approver = Curator(library.settings.url, "approver")
    assert fields_of(approver.get("/ownership/1"))["kinds"] == ["targets", "harvests"]
    assert text_of(submit(approver, "/ownership/1", kinds=[]), "#kinds-error")

    assert "Changed the owner of 1 target." in text_of(submit(approver, "/ownership/1", kinds="targets"))

    assert fields_of(approver.get("/ownership/1"))["kinds"] == ["harvests"]
