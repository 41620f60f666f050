"""A core, a store and agents, all real, whose duties and heartbeats take a turn only when a test says."""

from contextlib import ExitStack, closing

from sqlalchemy import select

from core_server.deduplication import duties as deduplication
from core_server.harvests import duties as harvests
from core_server.harvests.aftercare import EXTRACT_TEXT
from core_server.harvests.models import Result, ResultState
from core_server.patching import duties as patching
from core_server.patching import services
from core_server.quality import duties as quality
from core_server.rendering import duties as rendering
from core_server.repairs import changes
from core_server.repairs import duties as repairs
from core_server.repairs.staging import repair_behind
from core_server.scheduling.patches import supervise_patches
from core_server.soap import serve_agent
from core_server.workflow.duty import robot_duty
from core_server.workflow.models import OPEN, Step
from core_server.workflow.robots import Skipped
from core_server.workflow.steps import steps_of
from harvest_agent.agent import Agent
from harvest_agent.heartbeat import _beat
from harvest_agent.settings import AgentSettings
from harvestry_common.profile import make_profile
from tests.core_server.library import Library
from tests.digital_asset_store.stores import SECRET, RunningStore
from tests.waiting import eventually
from wsdl.server import Credentials

AGENT_SECRET = "a" * 24


class Workshop(Library):
    def __init__(self, folder, database_url=None):
        self._running = ExitStack()
        self.folder, self.agents = folder, {}
        self.store = self._running.enter_context(closing(RunningStore(folder / "store")))
        secrets = {"store_secret": SECRET, "agent_secrets": dict.fromkeys(("one", "two"), AGENT_SECRET)}
        super().__init__(folder, database_url, store_url=self.store.base_url, **secrets)
        features = (harvests, deduplication, repairs, patching, quality, rendering)
        self._duties = [duty for feature in features for duty in feature.duties(self.core)]
        self._duties.append(
            robot_duty(self.database, {EXTRACT_TEXT: lambda _: Skipped("Nobody searches.")}, 0)
        )
        self.add_agent("one")

    def close(self):
        self._running.close()
        super().close()

    def add_agent(self, name, networks=("127.0.0.1/32",)):
        core = serve_agent(self.core, Credentials(name, AGENT_SECRET))
        plain = {"secret": AGENT_SECRET, "min_free": 0, "monitor": "none", "allow_networks": networks}
        agent = Agent(AgentSettings(folder=self.folder / name, name=name, **plain), core)
        self._running.enter_context(closing(agent))
        self.register(name, identity=agent.identity)
        self.agents[name] = (agent, core)

    def turn(self):
        for duty in self._duties:
            for _ in range(10):
                if not duty.turn():
                    break
        supervise_patches(self.database)
        self.dispatch()
        for agent, core in self.agents.values():
            _beat(agent, core)

    def until(self, look):
        def turn_and_look():
            self.turn()
            assert not [step for step in self._open_steps() if "exception" in step]
            return look()

        return eventually(turn_and_look, every=0.2, showing=self._open_steps)

    def _open_steps(self):
        with self.database.reading() as session:
            steps = session.scalars(select(Step).where(~Step.human, Step.status.in_((*OPEN, "exception"))))
            return [(each.name, each.status, each.message) for each in steps]

    def settle(self):
        def is_quiet():
            with self.database.reading() as session:
                collecting = session.scalar(select(Result).where(Result.state == ResultState.COLLECTING))
            return not collecting and not self._open_steps()

        self.until(is_quiet)

    def crawl(self, seed, trust_seeds=False, **settings):
        plain = {"politeness": "none", "retries": 0, "sitemaps": False, "guess_links": False}
        harvest = self.queue(seed, profile=make_profile(plain | settings), trust_seeds=trust_seeds)
        self.settle()
        return harvest

    def patch(self, *urls, number=1, by=None):
        fetches = [changes.fetch(url) for url in urls]
        return self.do(services.patch, 1, number, fetches, "For a test", by=by).number

    def of_result(self, number, look):
        with self.database.reading() as session:
            return look(session, session.scalar(select(Result).filter_by(harvest_id=1, number=number)))

    def says(self, number=2):
        return self.of_result(
            number, lambda session, it: services.progress_of(session, self.admin, it, self.silence)
        ).situation.text

    def outcomes(self, number=2):
        asked = self.of_result(number, lambda session, it: repair_behind(session, it.id).changes)
        return {each.url: each.outcome for each in asked}

    def message(self, number, step):
        return self.of_result(number, lambda session, it: steps_of(session, [it.id], step)[0].message)

    def held(self, number, *urls):
        result = self.of_result(number, lambda _, it: it.id)
        return [each.outcome == "captured" for each in self.core.store.explain_urls(result, list(urls))]
