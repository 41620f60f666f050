"""The logs, the status page and the metrics of three real services."""

import json

import requests

from tests.curator import text_of
from tests.system.services import secret_of
from tests.waiting import eventually


def test_one_number_follows_a_harvest_to_its_receipt_and_the_page_shows_its_crash(services, site):
    for name in ("core", "store", "one"):
        services.settings[name] |= {"log_format": "json", "log_file": f"{name}.jsonl.log"}
    services.settings["core"]["metrics_secret"] = secret_of("Prometheus")
    services.settings["one"]["browser"] = "off"
    services.start("store", "one", "core")
    curator = services.curator()
    harvest = site.held_harvest(curator)
    services.harvest_processes("one")[0].kill()
    site.held.open()
    curator.wait_for(harvest, "Harvested")
    curator.press(f"/harvests/{harvest}/endorse", result=1)
    curator.press(f"/harvests/{harvest}/archive")
    curator.wait_for(harvest, "Archived")

    def logged():
        return "".join(path.read_text() for path in services.folder.glob("*.jsonl.log"))

    def story():
        lines = [json.loads(each) for each in logged().split("\n")[:-1]]
        return "\n".join(f"{it['service']}: {it['message']}" for it in lines if it.get("harvest") == harvest)

    # A line is written a moment after the change that it tells of.
    for words in (
        "The harvest is queued",
        "Gave the harvest to the agent one",
        "agent: The harvester crashed",
        "agent: The crawl has ended (finished)",
        "agent: Delivered warcs/",
        "store: Stored warcs/",
        "store: The job index is done",
        "checksums and WARC records are sound",
        "core: The step check is completed",
        "store: The job deposit is done",
        "The harvest is archived",
    ):
        eventually(lambda: words in story(), showing=story)  # noqa: B023
    assert "for these tests alone" not in logged()

    # A core that has just started asks at once.
    services.kill("core")
    services.start("core")
    wanted = (
        "Store Working",
        "Replay Working",
        "Agent one Working",
        "Duties in order",
        "Harvest 1 : The harvester crashed",
        "The core was not stopped in order",
    )
    eventually(
        lambda: all(each in text_of(curator.get("/status")) for each in wanted),
        every=0.35,
        showing=lambda: text_of(curator.get("/status")),
    )
    bearer = {"Authorization": f"Bearer {secret_of('Prometheus')}"}
    metrics = requests.get(f"{services.urls['core']}/metrics", headers=bearer).text
    assert 'harvestry_harvests{state="archived"} 1.0' in metrics
    assert 'harvestry_service_up{name="one",service="agent"} 1.0' in metrics
