"""What a running core has to hand: its settings, its database, and clients for the other services."""

from functools import lru_cache

from core_server.credentials.services import secrets_of
from core_server.database import Database
from core_server.settings import CoreSettings
from core_server.system.strangers import Strangers
from harvestry_common.errors import Unavailable
from harvestry_common.log_secrets import hide_secrets_of
from wsdl.asset_store import ASSET_STORE
from wsdl.client import connect
from wsdl.harvest_agent import HARVEST_AGENT, HarvestAgent

# Shorter than a step's lease.
STORE_PATIENCE = 20
AGENT_PATIENCE = 3


class Core:
    def __init__(self, settings: CoreSettings, store_patience: float = STORE_PATIENCE) -> None:
        self.settings = settings
        self.database = Database(settings.database_url)
        self.store = connect(
            ASSET_STORE,
            settings.store_url,
            "core",
            settings.store_secret.get_secret_value(),
            authority=settings.tls_authority,
            patience=store_patience,
            installation=settings.installation,
        )
        self.strangers = Strangers()
        self._client = lru_cache(256)(self._connect)

    def agent(self, name: str, url: str, patience: float = AGENT_PATIENCE) -> HarvestAgent:
        with self.database.reading() as session:
            secrets = secrets_of(session, self.settings, name)
        if secrets.revoked:
            raise Unavailable(f"The secret of the agent {name} was revoked.")
        if not secrets.in_use:
            raise Unavailable(f"The core's settings no longer have a secret for the agent {name}.")
        return self._client(url, secrets.in_use, patience)

    def _connect(self, url: str, secret: str, patience: float) -> HarvestAgent:
        hide_secrets_of({"secret": secret})
        return connect(
            HARVEST_AGENT,
            url,
            "core",
            secret,
            authority=self.settings.tls_authority,
            patience=patience,
            installation=self.settings.installation,
        )
