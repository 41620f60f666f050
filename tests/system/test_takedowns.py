"""A crawl is published, read and taken down, with every service in its own process."""

import requests

from tests.waiting import eventually
from tests.webapp.reviewing import texts


def test_a_published_seed_is_read_without_a_login_until_it_is_taken_down(services, site):
    services.start("core", "store", "one")
    curator = services.curator()
    harvest = curator.start_harvest(site.url("/"))
    curator.wait_for(harvest, "Harvested")
    eventually(lambda: curator.post(f"/harvests/{harvest}/endorse", result=1).ok)
    address = f"{services.urls['replay']}/public/all/2id_/{site.url('/3')}"
    assert not requests.get(address).ok

    curator.press("/collections/new", name="Chains", confirm="yes")
    curator.press("/collections/1/add", selected=f"{harvest} seed {site.url('/')}")
    curator.press("/collections/1/publish")
    eventually(lambda: requests.get(address).content == dict(site.expected)[site.url("/3")])

    curator.press("/rights/takedowns/new", site=site.url("/3"), one_url="y", reason="A complaint")
    eventually(lambda: texts(curator.get("/rights/takedowns"), "td .badge") == ["Taken down"])
    assert requests.get(address).status_code == 404
    assert requests.get(address.removesuffix("3") + "4").ok

    records = f"{services.urls['core']}/oai?verb=ListRecords&metadataPrefix=oai_dc"
    eventually(lambda: f">{site.url('/')}<" in requests.get(records).text)
    curator.press("/collections/1/unpublish")
    eventually(lambda: 'status="deleted"' in requests.get(records).text)
