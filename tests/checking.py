"""A real agent that only checks seeds, and the core's duties run by hand."""

from contextlib import closing, contextmanager
from dataclasses import dataclass

from pydantic import SecretStr

from core_server.probes.duties import duties
from core_server.probes.services import count_unfinished
from core_server.selection.targets import create_target
from core_server.soap import serve_agent
from harvest_agent.agent import Agent
from harvest_agent.settings import AgentSettings
from harvest_agent.soap import AgentOperations
from harvestry_common.serving import listening, routing
from tests.core_server.library import Library
from tests.waiting import eventually
from wsdl.harvest_agent import HARVEST_AGENT
from wsdl.server import Credentials, SoapEndpoint

SECRET = "the agent's secret, for tests"


@dataclass
class Checker:
    library: Library
    url: str

    def turn(self):
        admit, robot = duties(self.library.core)
        admit.turn()
        while robot.turn():
            pass

    def finish(self):
        self.library.register(url=self.url)

        def finished():
            self.library.heartbeat()
            self.turn()
            return not self.library.do(count_unfinished)

        eventually(finished, seconds=240)

    def target(self, *seeds, name="", **details):
        overrides = {"politeness": "none"}
        return self.library.do(create_target, name=name, seeds=seeds, overrides=overrides, **details).id


@contextmanager
def checking(library, folder):
    """The agent is not in touch with the core until `finish`."""
    library.settings.agent_secrets["one"] = SecretStr(SECRET)
    settings = AgentSettings(
        folder=folder,
        name="one",
        secret=SECRET,
        allow_networks=["127.0.0.1"],
        hosts={"other.test": "127.0.0.1"},
    )
    apps = {}
    core = serve_agent(library.core, Credentials("one", SECRET))
    with closing(Agent(settings, core)) as agent, listening(routing(apps), "127.0.0.1", 0) as port:
        url = f"http://127.0.0.1:{port}"
        apps[HARVEST_AGENT.path] = SoapEndpoint(HARVEST_AGENT, url, AgentOperations(agent).serve)
        yield Checker(library, url)
