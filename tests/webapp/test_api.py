"""Outside robots, over JSON and over SOAP with plain zeep, against a real store."""

import os
import subprocess
import sys
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from uuid import UUID, uuid4

import pytest
import requests
import zeep
from sqlalchemy import select, update

from core_server.accounts.models import ApiToken
from core_server.accounts.tokens import make_token
from core_server.administration.ownership import deactivate
from core_server.authority import Privilege, Scope
from core_server.columns import now
from core_server.harvests.holding import hold
from core_server.intray.tray import list_notifications
from core_server.review.services import reject
from core_server.workflow.models import Step
from core_server.workflow_plans.services import delete_workflow, list_workflows
from core_server.workflow_runs.outside import lapse_leases, start_workflow
from tests.core_server.defining import built_in, define, outside, result_of, sign_off, steps
from tests.curator import PASSWORD, Curator, text_of
from tests.webapp.calling import serving_api
from wsdl.curator import CURATOR

EXAMPLE = Path(__file__).parents[2] / "examples/checksum_robot.py"
NUMBERS = count(1)


class Robot:
    def __init__(self, library, privileges=(Privilege.WORK_STEPS,), **home):
        self.url, name = library.settings.url, f"robot{next(NUMBERS)}"
        self.actor = library.user(name, Scope.AGENCY, privileges, **home)
        self.login = (name, library.do(make_token, "scanner", by=self.actor))

    def call(self, method, path, **options):
        options = {"auth": self.login, "timeout": 60} | options
        return requests.request(method, f"{self.url}/api/v1{path}", **options)

    def queue(self, job, **query):
        return self.call("GET", "/workflow_queue", params={"step": job.step, **query}).json()

    def update(self, job, status, lease, step=None, **more):
        """The step's status, or the error's code."""
        path = f"/objects/{job.result}/workflows/{job.workflow}/{step or job.step}"
        reply = self.call("PUT", path, json={"status": status, "lease": str(lease), **more}).json()
        return reply.get("code") or reply["status"]


class Job:
    """A result with a workflow and an outside step that no other test has."""

    def __init__(self, library, *entries, step=None, start=True):
        self.library, self.workflow = library, f"flow{next(NUMBERS)}"
        self.step = step or f"scan-{self.workflow}"
        define(library, outside(self.step), *entries, name=self.workflow, default=False)
        self.harvest, self.result = self.another(start)

    def another(self, start=True):
        harvest = self.library.harvested(f"https://site{next(NUMBERS)}.example.org/")
        result = result_of(self.library, harvest)
        if start:
            self.library.do(start_workflow, result, self.workflow)
        return harvest, result

    @property
    def row(self):
        return steps(self.library, self.harvest)[self.step]

    def lapse(self):
        lapsed = update(Step).where(Step.id == self.row.id).values(lease_until=now() - timedelta(seconds=1))
        with self.library.database.writing() as session:
            session.execute(lapsed)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    with serving_api(tmp_path_factory.mktemp("api")) as library:
        yield library


@pytest.fixture(scope="module")
def robot(library):
    return Robot(library)


def test_the_example_robot_completes_a_custom_step_from_outside(library, robot):
    job = Job(library, step="checksums")
    spoilt, other = job.another()
    contents = {"logs/crawl.log": b"A line\n", "logs/long.log": b"A line\n" * 500_000}
    for result in (job.result, other):
        library.store.core.seal_result(
            result, [library.store.put(result, *each) for each in contents.items()]
        )
    for name, content in contents.items():
        path = library.store.folder / f"results/{other}/{name}"
        path.chmod(0o644)
        path.write_bytes(content[:-3] + b"me\n")

    subprocess.run(
        [sys.executable, EXAMPLE, robot.url, robot.login[0]],
        env=os.environ | {"HARVESTRY_TOKEN": robot.login[1]},
        check=True,
        timeout=120,
    )

    failed, name = steps(library, spoilt)["checksums"], f"{robot.login[0]} (scanner)"
    assert (job.row.status, job.row.message) == ("completed", f"{name}: Every file is whole.")
    assert (failed.status, failed.message) == ("exception", f"{name}: Not read whole: {', '.join(contents)}")
    assert library.history(job.harvest)[-1] == (name, "report_step")


def test_plain_zeep_does_all_that_json_does(library, robot):
    job, lease = Job(library, start=False), str(uuid4())
    library.store.put(job.result, "logs/crawl.log", b"A line\n")
    client = zeep.Client(f"{robot.url}/services/curator?wsdl")
    client.transport.session.auth = robot.login
    soap, where = client.service, (str(job.result), job.workflow)

    started = soap.start_workflow(*where)
    [ready] = soap.query_queue(job.step).steps
    taken = soap.update_step(*where, ready.step, "running", lease)
    [file] = soap.list_result_files(ready.result).files
    content = soap.fetch_result_file(file.result, file.name, 2)
    with pytest.raises(zeep.exceptions.Fault) as fault:
        soap.update_step(*where, job.step, "running", str(uuid4()))
    soap.update_step(*where, job.step, "completed", lease, "Clean")

    assert (started.steps[0].status, ready.harvest, content) == ("waiting", job.harvest, b"line\n")
    assert now() < taken.lease_until <= now() + timedelta(seconds=300)
    assert fault.value.detail.findtext(".//{*}code") == "step_taken"
    assert soap.get_workflow(*where).steps[0].status == "completed"
    assert soap.query_queue(job.step).steps == []
    client.transport.session.auth = (robot.login[0], "wrong")
    with pytest.raises(zeep.exceptions.Fault, match="API tokens"):
        soap.query_queue(job.step)


def test_a_lease_is_renewed_lapses_and_then_takes_no_report(library, robot):
    job, mine, theirs = Job(library), uuid4(), uuid4()
    assert robot.update(job, "completed", mine) == "lease_lost"
    assert robot.update(job, "running", mine, lease_seconds=60) == "running"
    assert robot.update(job, "running", mine, lease_seconds=600) == "running"
    assert job.row.lease_until > now() + timedelta(seconds=300)
    assert (robot.queue(job)["steps"], robot.update(job, "running", theirs)) == ([], "step_taken")

    job.lapse()

    [offered] = robot.queue(job)["steps"]
    assert (offered["status"], offered["attempts"], offered["lease_until"]) == ("waiting", 1, None)
    assert [robot.update(job, each, mine) for each in ("running", "completed")] == ["lease_lost"] * 2
    assert robot.update(job, "running", theirs) == "running"
    assert robot.update(job, "completed", mine) == "lease_lost"
    assert [robot.update(job, "completed", theirs) for _ in range(2)] == ["completed"] * 2
    assert robot.update(job, "exception", theirs, message="On second thoughts") == "lease_lost"
    assert [action for _, action in library.history(job.harvest)].count("report_step") == 1


def test_three_lapses_fail_the_step_and_tell_the_owner(library, robot):
    job = Job(library)

    for _ in range(3):
        assert robot.update(job, "running", uuid4()) == "running"
        job.lapse()
    assert robot.queue(job)["steps"] == []
    lapse_leases(library.database)

    assert (job.row.status, job.row.attempts) == ("exception", 3)
    assert library.do(list_notifications).rows[0].title.endswith(f"failed the step “{job.step}”")


def test_the_queue_refuses_a_misspelt_workflow_but_serves_a_deleted_one(library, robot):
    job = Job(library)
    [workflow] = [each.id for each in library.do(list_workflows, 1) if each.name == job.workflow]
    library.do(delete_workflow, workflow)

    assert robot.queue(job, workflow="standrad")["code"] == "not_found"
    assert len(robot.queue(job, workflow=job.workflow)["steps"]) == 1


def test_a_step_given_back_rests_and_spends_no_attempt(library, robot):
    job, lease = Job(library), uuid4()
    robot.update(job, "running", lease)

    assert robot.update(job, "exception", lease) == "invalid"
    assert robot.update(job, "waiting", lease, message="The scanner is down.") == "waiting"
    assert (job.row.attempts, robot.queue(job)["steps"]) == (0, [])


def test_a_robot_learns_that_its_work_is_not_wanted(library, robot):
    job, lease = Job(library), uuid4()
    robot.update(job, "running", lease)

    library.do(reject, job.harvest, "Not wanted")

    assert [robot.update(job, each, lease) for each in ("running", "completed")] == ["lease_lost"] * 2


def test_the_queue_is_paged_and_keeps_back_what_is_held_or_foreign(library, robot):
    job = Job(library)
    harvests = [job.harvest, *(job.another()[0] for _ in range(3))]
    library.do(hold, harvests.pop(0), "A complaint")
    foreign = Robot(library, agency="Elsewhere")
    define(library, name="other", default=False)

    first = robot.queue(job, limit=2)
    second = robot.queue(job, limit=2, after=first["more"])

    assert [each["harvest"] for each in first["steps"] + second["steps"]] == harvests
    assert (second["more"], robot.queue(job, workflow="other")["steps"]) == (None, [])
    assert robot.update(job, "running", uuid4()) == "step_taken"
    assert (foreign.queue(job)["code"], foreign.update(job, "running", uuid4())) == ("not_found", "forbidden")


def test_no_robot_completes_a_built_in_step_or_a_sign_off_or_jumps_the_queue(library):
    job = Job(library, sign_off("legal"), built_in("auto-endorse"), outside("later", "legal"))
    almighty = Robot(library, tuple(Privilege))

    for status in ("running", "completed", "skipped"):
        for step in ("legal", "auto-endorse", "review", "receive"):
            assert almighty.update(job, status, uuid4(), step) == "forbidden"
    assert almighty.update(job, "running", uuid4(), "sign-off:legal") == "invalid"
    assert almighty.update(job, "running", uuid4(), "later") == "step_taken"
    assert steps(library, job.harvest)["legal"].status == "waiting"


def test_files_are_open_to_a_robot_only_while_it_holds_a_lease(library, robot):
    job, lease, colleague = Job(library), uuid4(), Robot(library)
    library.store.put(job.result, "logs/crawl.log", b"A line\n")
    files = f"/objects/{job.result}/files"

    def answers(who):
        return [who.call("GET", path).status_code for path in (files, f"{files}/logs%2Fcrawl.log")]

    assert answers(robot) == [403, 403]
    robot.update(job, "running", lease)
    assert (answers(robot), answers(colleague)) == ([200, 200], [403, 403])
    assert colleague.update(job, "completed", lease) == "lease_lost"
    assert robot.call("GET", f"{files}/logs/crawl.log?offset=2").content == b"line\n"
    assert robot.call("GET", f"{files}/logs/crawl.log?offset=99").status_code == 400
    assert robot.call("GET", f"{files}/logs/absent.log").json()["code"] == "not_found"
    robot.update(job, "completed", lease)
    assert answers(robot) == [403, 403]


def test_starting_a_workflow_twice_adds_its_steps_once(library, robot):
    job = Job(library, start=False)
    path = f"/objects/{job.result}/workflows/{job.workflow}"
    assert robot.call("GET", path).status_code == 404

    first, second = (robot.call("PUT", path).json() for _ in range(2))

    assert first == second and len(first["steps"]) == 1
    assert datetime.fromisoformat(first["started_at"]) <= now()
    assert robot.call("PUT", f"{path}x").status_code == 404


@pytest.mark.parametrize(
    ("step", "privilege"),
    [("auto-endorse", Privilege.ENDORSE_HARVEST), ("auto-archive", Privilege.ARCHIVE_HARVEST)],
)
def test_starting_a_workflow_that_decides_needs_the_right_to_decide(library, robot, step, privilege):
    job = Job(library, built_in(step), start=False)
    path = f"/objects/{job.result}/workflows/{job.workflow}"

    assert privilege.label in robot.call("PUT", path).json()["explanation"]
    assert step not in steps(library, job.harvest)
    assert Robot(library, (Privilege.WORK_STEPS, privilege)).call("PUT", path).status_code == 200


STEP = f"/objects/{UUID(int=1)}/workflows/a/b"


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("GET", "/workflow_queue", None, 400, "step: Field required"),
        ("GET", "/workflow_queue?step=misspelt", None, 404, "misspelt"),
        ("GET", "/workflow_queue?step=a%00", None, 400, "letters"),
        ("GET", "/workflow_queue?step=a&limit=0", None, 400, "limit from 1 to 200"),
        ("GET", f"/workflow_queue?step=a&after={10**30}", None, 400, "after"),
        ("GET", "/workflow_queue?step=a&limt=3", None, 400, "limt"),
        ("POST", "/workflow_queue", None, 405, "only GET"),
        ("GET", "/nothing", None, 404, "openapi.json"),
        ("GET", "/objects/7/files", None, 400, "result"),
        ("PUT", STEP, b"{", 400, "Invalid JSON"),
        ("PUT", STEP, b"[" * 5000, 413, "64 levels"),
        ("PUT", STEP, b"\xff", 400, "Invalid JSON"),
        ("PUT", STEP, b'{"status": "done"}', 400, "'completed'"),
        ("PUT", STEP, b" " * 2**21, 413, "1 MiB"),
    ],
)
def test_a_bad_request_gets_a_typed_error(robot, method, path, body, status, words):
    reply = robot.call(method, path, data=body)

    assert (reply.status_code, set(reply.json())) == (status, {"code", "explanation"})
    assert words in reply.json()["explanation"]


def test_the_description_has_every_operation_and_none_answers_without_a_token(robot):
    described = robot.call("GET", "/openapi.json", auth=None)
    document = described.json()
    calls = {
        it["operationId"]: (how, path) for path, each in document["paths"].items() for how, it in each.items()
    }

    assert set(calls) == set(CURATOR.operations)
    for reference in described.text.split('"#/components/schemas/')[1:]:
        assert reference.partition('"')[0] in document["components"]["schemas"]
    for how, path in calls.values():
        for login in (None, ("admin", PASSWORD), ("admin", robot.login[1])):
            reply = robot.call(how, path, auth=login)
            assert (reply.status_code, reply.json()["code"]) == (401, "not_authenticated")


def test_a_robots_user_is_led_from_the_dashboard_to_their_account(robot):
    assert "Go to your account" in text_of(Curator(robot.url, robot.login[0]).get("/"))


def test_a_token_is_shown_once_kept_hashed_and_revoked(library):
    robot = Robot(library)
    owner = Curator(robot.url, robot.login[0])

    token = text_of(owner.press("/account/tokens", name="Second"), "#made")

    with library.database.reading() as session:
        stored = session.scalar(select(ApiToken).where(ApiToken.name == "Second"))
    assert token not in repr(vars(stored)) + owner.get("/account/tokens").text
    assert robot.call("GET", "/nothing", auth=(robot.login[0], token)).status_code == 404
    assert Curator(robot.url).post("/account/tokens/revoke", number=stored.id).status_code == 404
    owner.press("/account/tokens/revoke", number=stored.id)
    assert robot.call("GET", "/nothing", auth=(robot.login[0], token)).status_code == 401
    assert robot.call("GET", "/nothing").status_code == 404
    library.do(deactivate, robot.actor.user_id)
    assert robot.call("GET", "/nothing").status_code == 401


def test_an_administrator_sees_and_revokes_a_users_tokens(library):
    robot = Robot(library)
    admin, home = Curator(robot.url), f"/users/{robot.actor.user_id}"
    assert "scanner" in text_of(admin.get(f"{home}/logins"), "#tokens")

    admin.press(f"{home}/revoke-tokens")

    assert robot.call("GET", "/nothing").status_code == 401
