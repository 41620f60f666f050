"""docs/operating/limits.md, held to the code."""

import re
from importlib import import_module
from pathlib import Path

from core_server.settings import CoreSettings
from digital_asset_store.settings import StoreSettings

UNITS = {"": 1, "s": 1, "KiB": 2**10, "KiB/s": 2**10, "MiB": 2**20, "MB": 10**6, "GB": 10**9}
SETTINGS = {"Core": CoreSettings, "Store": StoreSettings}
LISTENER = "harvestry_common.listener"
CONSTANTS = {
    "Address and headers": f"{LISTENER}.heads.MAX_HEAD_BYTES",
    "Headers": f"{LISTENER}.heads.MAX_HEADERS",
    "Time for the TLS handshake and the headers": f"{LISTENER}.reception.HEAD_SECONDS",
    "Time between requests": f"{LISTENER}.reception.KEEP_ALIVE_SECONDS",
    "Stall in a body or a reply": f"{LISTENER}.wire.STALL_SECONDS",
    "Slowest body or reply": f"{LISTENER}.wire.SLOWEST_BYTES_PER_SECOND",
    "Connections with no request under way": f"{LISTENER}.reception.MOST_WAITING",
    "Requests under way, in each [lane](#slow-clients)": f"{LISTENER}.lanes.MOST_REQUESTS",
    "Of those, from one address": f"{LISTENER}.lanes.MOST_FROM_AN_ADDRESS",
    "Of those, working": f"{LISTENER}.lanes.TURNS",
    "Form": "webapp.reading_forms.MAX_FORM_BYTES",
    "Fields in a form": "webapp.reading_forms.MAX_FIELDS",
    "Form with files": "webapp.reading_forms.MAX_UPLOAD_BYTES",
    "Form with a list of domains": "core_server.domain_lists.services.MOST_UPLOAD_BYTES",
    "Fields in a form with files": "webapp.reading_forms.MAX_PARTS",
    "JSON body": "webapp.api.app.MOST_BYTES",
    "SOAP envelope": "wsdl.mtom.MAX_ENVELOPE_BYTES",
    "Levels of JSON or XML in a call": "harvestry_common.limits.MAX_NESTING",
    "Attributes of an element, or namespaces in scope": "wsdl.mtom.MAX_ATTRIBUTES",
    "Imported archive file": "wsdl.accessions.MOST_FILE_BYTES",
    "Files in an import": "wsdl.accessions.MOST_FILES",
    "OAI-PMH arguments": "webapp.api.oai.app.MOST_BYTES",
    "WASAPI values in a query": "webapp.api.wasapi.MOST_VALUES",
    "Body posted to replay": "digital_asset_store.replay.app.LONGEST_POST",
    "Body posted to the viewer proxy": "digital_asset_store.viewers.proxy.MOST_POSTED",
    "Filters in a CDX query": "digital_asset_store.viewers.cdx.MOST_FILTERS",
    "Characters in a search": "digital_asset_store.search.words.MOST_CHARACTERS",
    "Requests that a reader's search counts as": "webapp.limits.SEARCH_COUNTS_AS",
    "Requests that a CDX query or a TimeMap counts as": "digital_asset_store.access.app.LISTING_COUNTS_AS",
    "Callers remembered for each rate": "harvestry_common.limits.MOST_CALLERS",
    "For one name from one address": "core_server.accounts.throttle.FOR_A_NAME_FROM_A_SOURCE",
    "For one name": "core_server.accounts.throttle.FOR_A_NAME",
    "From one address": "core_server.accounts.throttle.FROM_A_SOURCE",
    "Uploads to any other contract, and as many downloads": "harvestry_common.limits.MAX_TRANSFERS",
    "Transfers to and from batch workers": "digital_asset_store.batch.runs.MOST_TRANSFERS",
    "Readers' requests that wait for the store": "core_server.reading.consulting.AT_ONCE",
    "Store jobs, with one for a result": "digital_asset_store.jobs.MAX_RUNNING",
    "Inspections, beside those": "digital_asset_store.jobs.MAX_IN_BACKGROUND",
    "Time in which a store job uses no processor, as on a disk that has gone": (
        "digital_asset_store.stalls.STALL_SECONDS"
    ),
    "Connections to the viewer proxy": "digital_asset_store.viewers.proxy.MOST_CONNECTIONS",
}


def test_every_number_in_the_table_is_the_codes():
    page = (Path(__file__).parents[2] / "docs/operating/limits.md").read_text()
    stated, actual = {}, {}
    for name, number, unit, setting in re.findall(
        r"^\| ([^|]+) \| ([\d,]+) ?([\w/]*) \|([^|]*)\|", page, re.M
    ):
        stated[name] = int(number.replace(",", "")) * UNITS[unit]
        if named := re.search(r"(\w+): `(\w+)`", setting):
            actual[name] = SETTINGS[named[1]].model_fields[named[2]].default
    for name, constant in CONSTANTS.items():
        module, _, attribute = constant.rpartition(".")
        actual[name] = getattr(import_module(module), attribute)

    assert stated == actual
