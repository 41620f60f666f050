"""Three people take a website from a permission letter to a report, in Chromium, on real services."""

import csv
import re
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.curator import PASSWORD
from tests.mail_server import MailServer
from tests.sites import Site
from tests.system.browsing import fill, follow, log_in, press
from tests.waiting import eventually

NAME = "Te Rūnanga <news> & “views”"


def hire(admin, username, *roles):
    follow(admin, "Settings", "New user")
    fill(admin, Username=username, Email=f"{username}@example.org", Temporary_password="only for today")
    for role in roles:
        admin.get_by_label(re.compile(f"^ ?{role}:")).check()
    press(admin, "Create the user")


def first_login(page, url, username):
    log_in(page, url, "only for today", username)
    fill(page, Current_password="only for today", New_password=PASSWORD, New_password_again=PASSWORD)
    press(page, "Change the password")


def do_task(page, words):
    def offered():
        page.locator("#tray-link").click()
        page.wait_for_load_state("domcontentloaded")
        return page.get_by_role("link", name=re.compile(words)).count()

    eventually(offered, every=1)
    page.get_by_role("link", name=re.compile(words)).first.click()


def test_a_nominator_an_approver_and_an_administrator_do_their_parts(browser, services):
    with ExitStack() as stack:
        site, post = stack.enter_context(Site()), stack.enter_context(MailServer())
        site.page("/", body="<h1>Kia ora</h1>", links=["/hui", "/private/minutes"])
        site.page("/hui")
        site.page("/private/minutes")
        host, url = f"127.0.0.1:{site.port}", services.urls["core"]
        services.settings["core"]["mail"] = {
            "host": "127.0.0.1",
            "port": post.port,
            "security": "none",
            "sender": "harvestry@example.org",
        }
        services.start("core", "store", "one")
        window = {"viewport": {"width": 1024, "height": 768}}
        admin, nominator, approver = (stack.enter_context(browser.new_page(**window)) for _ in range(3))

        log_in(admin, url, PASSWORD)
        hire(admin, "nominator", "Nominator")
        hire(admin, "approver", "Approver", "Reviewer")
        first_login(nominator, url, "nominator")
        first_login(approver, url, "approver")

        # The nominator asks for permission, and nominates the site while waiting for the answer.
        follow(nominator, "Authorisations", "New authorisation")
        fill(nominator, URL_patterns=host, Authorising_agent="The rūnanga", Their_email="owner@example.org")
        press(nominator, "Save")
        nominator.goto(f"{url}/permissions/1")
        follow(nominator, "Add an exclusion")
        nominator.locator("#pattern").fill(f"{host}/private")
        nominator.locator("main button.primary").click()
        follow(nominator, "Write a letter")
        nominator.locator("main button.primary").click()
        [letter] = eventually(lambda: post.messages)
        assert letter["To"] == "owner@example.org"
        assert host in letter.get_content()
        follow(nominator, "Targets", "New target")
        fill(nominator, Website_address=site.url())
        nominator.get_by_label("Name").fill(NAME)
        expect(nominator.get_by_role("button", name="Approve")).to_have_count(0)
        press(nominator, "Nominate")

        # The approver records the answer and approves the target.
        approver.goto(f"{url}/permissions/1")
        expect(approver.locator("main")).to_contain_text("Requested")
        follow(approver, "Approve")
        fill(approver, Response_or_evidence="Yes, by email.")
        press(approver, "Approve")
        do_task(approver, "Approve the target")
        expect(approver.get_by_role("heading", level=1)).to_have_text(NAME)
        press(approver, "Approve")

        # The nominator schedules it, and nobody starts it.
        nominator.reload()
        follow(nominator, "Schedules", "Add a schedule")
        nominator.get_by_label("How often").select_option("custom")
        nominator.get_by_label("Time zone").select_option("UTC")
        soon = datetime.now(UTC) + timedelta(seconds=15)
        fill(nominator, Cron_expression=f"{soon.second} {soon.minute} {soon.hour} {soon.day} {soon.month} ?")
        press(nominator, "Save")

        do_task(approver, "Review harvest")
        capture = approver.frame_locator("iframe.replay").frame_locator("#capture")
        expect(capture.get_by_role("heading")).to_have_text("Kia ora")
        press(approver, "Endorse")
        press(approver, "Endorse the harvest")
        do_task(approver, "Submit harvest")
        press(approver, "Submit to the archive")
        expect(approver.locator("#situation")).to_contain_text("Archived")
        assert sorted(site.requested_paths) == ["/", "/favicon.ico", "/hui", "/robots.txt", "/sitemap.xml"]
        approver.locator("#tray-link").click()
        expect(approver.locator("main")).not_to_contain_text(re.compile("Review harvest|Submit harvest"))

        # The administrator reports on it.
        follow(admin, "Reports", "Crawler activity")
        expect(admin.get_by_role("row").filter(has_text=NAME)).to_contain_text("Archived")
        follow(admin, "Reports", "Hosts")
        with admin.expect_download() as download:
            follow(admin, "CSV")
        with download.value.path().open(encoding="utf-8-sig") as file:
            [row] = csv.DictReader(file)
        assert (row["Host"], row["URLs"]) == ("127.0.0.1", str(len(site.requested_paths)))
