"""docs/settings.md, held to the code."""

import re
from pathlib import Path

from core_server.settings import CoreSettings, LdapSettings, MailSettings
from digital_asset_store.archives import filesystem, s3, soap
from digital_asset_store.batch.settings import BatchSettings
from digital_asset_store.replicas import disk, remote
from digital_asset_store.settings import ArchiveSettings, ReplicaSettings, StoreSettings, VolumeSettings
from harvest_agent.settings import AgentSettings
from harvestry_common.profile import LIST_SETTINGS, Profile, make_profile
from harvestry_common.settings import ServiceSettings

PAGE = (Path(__file__).parents[2] / "docs/settings.md").read_text("utf-8")
SERVICES = {"Core": CoreSettings, "Store": StoreSettings, "Agent": AgentSettings}
OTHERS = {
    "Every service": [ServiceSettings],
    "`[mail]`": [MailSettings],
    "`[ldap]`": [LdapSettings],
    "`[volumes]`": [VolumeSettings],
    "`[archive]`": [ArchiveSettings, filesystem._Options, soap._Options],
    "`[replicas]`": [ReplicaSettings, disk._Options, remote._Options],
    "Buckets": [s3.S3Options],
    "`[batch]`": [BatchSettings],
    "Profiles": [Profile],
}
_, *PARTS = re.split(r"^##+ (.+)\n", PAGE, flags=re.M)
SECTIONS = dict(zip(PARTS[::2], PARTS[1::2], strict=True))


def rows(heading):
    return re.findall(r"^\| (`[^|]+) \|([^|]*)\|", SECTIONS[heading], re.M)


def test_the_page_names_every_setting_once_and_no_other():
    actual = {
        heading: sorted(name for model in models for name in model.model_fields)
        for heading, models in OTHERS.items()
    }
    for heading, model in SERVICES.items():
        own = set(model.model_fields) - set(ServiceSettings.model_fields)
        actual[heading] = sorted(name for name in own if f"`[{name}]`" not in OTHERS)

    stated = {
        heading: sorted(name for names, _ in rows(heading) for name in re.findall(r"`(\w+)`", names))
        for heading in SECTIONS
    }

    assert stated == actual


def test_the_profiles_defaults_are_the_codes():
    stated = {name.strip("`"): default.strip(" `") for name, default in rows("Profiles")}
    empty = {name for name, default in stated.items() if default == "empty"}

    assert empty == {*LIST_SETTINGS, "contact"}
    assert make_profile({name: stated[name] for name in stated.keys() - empty}) == Profile()
