from core_server.columns import now
from core_server.probes.models import FINDINGS, CheckState
from core_server.probes.services import request_check
from wsdl.probes import Finding, Hop, Reach


def add(library, name):
    with library.database.writing() as session:
        check = request_check(session, library.admin, 1)
        hops = [Hop(check.target.active_seeds[0].url, 301), Hop("https://elsewhere.example/", 200)]
        found = [Finding(reach=Reach.MOVED, hops=hops, explanation=name)]
        check.state, check.checked_at, check.agent_name = CheckState.DONE, now(), "one"
        check.found = FINDINGS.dump_python(found, mode="json")
        check.judge()
