from ipaddress import ip_network

from digital_asset_store.access.app import PublicAccess
from harvestry_common.serving import listening
from tests.digital_asset_store.public.conftest import readers_site
from tests.wsdl import wire


def test_each_reader_behind_the_proxy_has_an_allowance_and_reviewers_need_none(hall):
    proxies = [ip_network("127.0.0.1/32")]
    app = PublicAccess(readers_site, hall.store.folder, (), proxies, requests_per_minute=11)
    with listening(app, "127.0.0.1", 0) as port:

        def get(path, reader="192.0.2.1"):
            return wire.request("GET", f"http://127.0.0.1:{port}{path}", headers={"X-Forwarded-For": reader})

        listing, capture = "/public/all/cdx?url=a.test", "/public/all/2020/http://a.test/"
        assert 429 not in (get(listing).status, get(capture).status)
        refused = get(listing, "198.51.100.7, 192.0.2.1")

        assert (refused.status, b"11 requests a minute" in refused.body) == (429, True)
        assert 5 < int(refused.headers["Retry-After"]) <= 60
        assert get(listing, "192.0.2.2").status != 429
        assert get("/grant/any").status == 200
