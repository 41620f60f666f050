from playwright.sync_api import expect
from sqlalchemy import func, select

from core_server.schedules.models import Schedule
from core_server.targets.models import Target, TargetState
from tests.curator import PASSWORD
from tests.spreadsheets import sites, workbook


def test_400_rows_become_approved_scheduled_targets_in_ten_clicks(browser, library, tmp_path):
    (tmp_path / "sites.xlsx").write_bytes(workbook(["Name", "URL"], *sites(400)))
    clicks = []
    with browser.new_context(viewport={"width": 1024, "height": 768}) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.goto(f"{library.settings.url}/targets")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")

        def click(role, name):
            clicks.append(name)
            page.get_by_role("main").get_by_role(role, name=name, exact=True).click()

        click("link", "Import")
        with page.expect_file_chooser() as chooser:
            click("button", "File")
        chooser.value.set_files(tmp_path / "sites.xlsx")
        click("button", "Preview")
        click("button", "Import 400 targets")
        click("button", "Link to a permission")
        click("textbox", "Granted by")
        page.keyboard.type("The legal deposit act")
        page.keyboard.press("Enter")
        click("button", "Approve")
        expect(page.locator("#summary")).to_contain_text("Approved400", timeout=120_000)
        click("button", "Schedule")
        click("button", "Schedule 400 targets")
        expect(page.locator("#summary")).to_contain_text("Scheduled400", timeout=120_000)

    # The key that sent a form counts too.
    assert len(clicks) + 1 == 10
    with library.database.reading() as session:
        scheduled = select(func.count()).select_from(Schedule).join(Schedule.target)
        assert session.scalar(scheduled.where(Target.state == TargetState.APPROVED)) == 400
