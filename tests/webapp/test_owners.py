"""What curators are told of listed seeds, and what site owners are told of harvests."""

import requests
from sqlalchemy import update

from core_server.harvests.coordination import order_for
from core_server.harvests.models import Harvest
from core_server.selection.groups import add_members, create_group
from tests.curator import text_of
from tests.people import submit


def ban(curator, *patterns):
    return curator.press("/restrictions/new", patterns="\n".join(patterns), reason="Has opted out")


def user_agent_of(library, harvest):
    plan = library.look(harvest, lambda it: order_for(it.attempt, library.settings, with_plan=True).plan)
    return plan.identity.user_agent("Harvestry/1")


def test_a_harvest_whose_seeds_are_all_listed_waits_with_the_reason_until_they_are_not(library, curator):
    harvest = library.queue("https://www.a.example/")
    library.register()
    why = "the site a.example is on the do-not-harvest list (Has opted out)"

    assert "https://www.a.example/ Approved admin" in text_of(ban(curator, "a.example"))
    library.dispatch()

    assert library.state(harvest) == "queued"
    assert why in library.situation(harvest)
    assert why in text_of(curator.get("/targets/1"))
    assert why in text_of(curator.post("/targets/1/test"))
    refused = curator.post("/harvests", **curator.harvest_form(seeds="a.example/other"))
    assert why in text_of(refused, "#seeds-error")

    curator.press("/restrictions/remove", selected=1)
    with library.database.writing() as session:
        session.execute(update(Harvest).values(not_before=None))
    library.dispatch()
    assert library.state(harvest) == "running"


def test_a_harvest_with_some_listed_seeds_says_so_and_runs(library, curator):
    harvest = library.queue("https://a.example/", "https://b.example/", "https://c.example/")
    ban(curator, "b.example")
    curator.press("/restrictions/slow-downs/new", patterns="c.example", reason="Small", seconds="5")

    for path in ("/targets/1", "/targets/1/seeds", f"/harvests/{harvest}"):
        assert "The seed https://b.example/ will be left out" in text_of(curator.get(path)), path
    seeds = text_of(curator.get("/targets/1/seeds"))
    assert "https://b.example/ Do not harvest" in seeds
    assert "https://c.example/ Slowed down Requests are 5 s apart." in seeds

    library.start(harvest)
    assert library.state(harvest) == "running"
    assert "Running https://a.example/" in text_of(ban(curator, "a.example"))


def test_a_group_and_an_import_name_their_listed_sites(library, curator):
    library.queue("https://a.example/")
    library.queue("https://b.example/")
    library.do(add_members, library.do(create_group, name="Both").id, [1, 2])
    ban(curator, "*.b.example")

    group = text_of(curator.get("/groups/3"), "#left-out")
    preview = text_of(curator.press("/imports", pasted="https://new.b.example/"))

    assert "1 target would be collected, and 1 member left out" in group
    assert "https://b.example/ may not be harvested" in group
    assert "https://new.b.example/ may not be harvested" in preview


def test_the_user_agent_names_the_curator_only_if_the_agency_chooses(library, curator):
    assert submit(curator, "/parameters", public_address="https://harvest.example.org/").ok
    assert submit(curator, "/users/1/edit", full_name='Ana "Tāne" (R)').ok
    harvest, _ = library.running()
    page = f"+https://harvest.example.org/about/{library.look(harvest, lambda it: it.target.public_key)}"
    assert user_agent_of(library, harvest) == f"Mozilla/5.0 (compatible; Harvestry/1; Library; {page})"

    assert submit(curator, "/agencies/1/edit", names_curator="y").ok

    assert user_agent_of(library, harvest).endswith(f"Library; curator Ana 'Tane' [R]; {page})")


def test_the_public_page_gives_the_editable_texts_and_nothing_of_the_target(library, curator):
    harvest, _ = library.running("https://secret.example/", name="Secret name")
    address = user_agent_of(library, harvest).partition("+")[2].rstrip(")")
    assert "names nobody to contact" in text_of(curator.get("/agencies/1"))
    assert "Site owners cannot open http://127.0.0.1" in text_of(curator.get("/agencies/1"))

    submit(curator, "/agencies/1/edit", purpose="Legal deposit", email="web@library.example")
    page = text_of(requests.get(address, timeout=60))
    assert all(text in page for text in ("Legal deposit", "web@library.example", "User-agent: Harvestry"))

    submit(curator, "/agencies/1/edit", owners_contact="Use https://library.example/opt-out")
    submit(curator, "/targets/1/edit", purpose="The <script>2031</script> election")
    submit(curator, "/targets/1/profile", robots="ignore")
    response = requests.get(address, timeout=60)

    assert "The <script>2031</script> election" in text_of(response)
    assert '<a href="https://library.example/opt-out"' in response.text
    for absent in ("Legal deposit", "web@library", "User-agent:", "ecret", "admin", "<script"):
        assert absent not in response.text
    assert requests.get(f"{address}0", timeout=60).status_code == 404
