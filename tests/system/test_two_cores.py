"""Two real cores on one PostgreSQL, with nginx passing requests to each in turn."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

from sqlalchemy import func, select

from core_server.accounts.services import ADMIN, actor_for, find_user
from core_server.authorisations.services import record_permission
from core_server.database import Database
from core_server.harvests.models import Harvest
from core_server.mail.outbox import send_mail
from core_server.planning.services import add_schedule
from core_server.selection.lifecycle import TargetAction, move_target
from core_server.selection.targets import create_target
from core_server.workflow.models import Step, StepStatus
from tests.core_server.library import CONSENT
from tests.core_server.planner import timetable
from tests.curator import Curator
from tests.mail_server import SENDER, MailServer
from tests.nginx import needs_nginx, running_nginx
from tests.ports import accepts, free_ports
from tests.system.services import HARVESTRY
from tests.waiting import eventually


def fire_soon(database, site, names):
    """A target, a schedule that fires once, and some mail, for each name."""
    with database.writing() as session:
        admin = actor_for(find_user(session, ADMIN))
        record_permission(session, admin, CONSENT, [site.url("/")])
        for name in names:
            site.file(f"/{name}", name.encode(), content_type="text/plain")
            details = {"seeds": [site.url(f"/{name}")], "overrides": {"politeness": "none"}}
            target = create_target(session, admin, name=name, **details)
            move_target(session, admin, target.id, TargetAction.APPROVE)
            soon = datetime.now(UTC) + timedelta(seconds=4)
            cron = f"{soon.second} {soon.minute} {soon.hour} {soon.day} {soon.month} ? {soon.year}"
            add_schedule(session, admin, target.id, timetable(cron))
            for number in range(5):
                send_mail(session, admin.agency_id, ["owner@example.org"], f"{name} {number}", "Hello")


def states(database):
    with database.reading() as session:
        return session.scalars(select(Harvest.state)).all()


def has_sent_all(database):
    with database.reading() as session:
        return not session.scalar(select(Step.id).filter_by(name="send_mail", status=StepStatus.WAITING))


@needs_nginx
def test_nothing_is_done_twice_and_one_core_carries_on_alone(
    services, background, postgresql, site, tmp_path
):
    url, front, second_port = postgresql.empty(), free_ports(), free_ports()
    ports = [services.ports["core"], second_port]
    with (
        MailServer() as mail,
        running_nginx(tmp_path / "nginx", port=front, cores=ports) as public_url,
        closing(Database(url)) as database,
    ):
        smtp = {"port": mail.port, "security": "none", "sender": SENDER}
        services.settings["core"] |= {"database": url, "public_url": public_url, "mail": smtp}
        services.settings["store"]["core_urls"] = [public_url]
        services.settings["one"]["core_url"] = public_url
        first_settings = services.command_for("core")[-1].read_text()
        (tmp_path / "second.toml").write_text(
            first_settings.replace(f"port = {ports[0]}\n", f"port = {ports[1]}\n").replace(
                '"core"', '"second"'
            )
        )
        second = background(*HARVESTRY, "core", "--config", "second.toml")
        services.start("core", "store")
        eventually(lambda: accepts(second_port), showing=lambda: second.output)
        assert (second.output + services.running["core"].output).count("The password for admin") == 1

        curator = Curator(public_url)
        services.start("one")
        site.hold_at("/held")
        fire_soon(database, site, ["free", "held"])
        site.wait_until_held()
        eventually(lambda: has_sent_all(database))
        services.kill("core")
        site.held.open()
        fire_soon(database, site, ["later"])

        eventually(lambda: states(database) == ["harvested"] * 3, showing=lambda: states(database))
        eventually(lambda: has_sent_all(database))
        names = ["free", "held", "later"]
        assert sorted(each for harvest in (1, 2, 3) for each in curator.captures(harvest)) == [
            (site.url(f"/{name}"), name.encode()) for name in names
        ]
        assert sorted(each["Subject"] for each in mail.messages) == [
            f"{name} {number}" for name in names for number in range(5)
        ]
        with database.reading() as session:
            assert [len(each.attempts) for each in session.scalars(select(Harvest))] == [1, 1, 1]
            repeated = select(Step.name).group_by(Step.subject_id, Step.name).having(func.count() > 1)
            assert session.scalars(repeated).all() == []
        assert "Traceback" not in second.output
