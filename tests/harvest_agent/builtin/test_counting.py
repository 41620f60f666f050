from tests.harvest_agent.builtin.crawling import harvest
from tests.sites import closed_port


def counts(result):
    progress = result.outcome.progress
    return {"done": progress.done, "failed": progress.failed, "left_out": progress.left_out}


def test_an_error_status_counts_as_failed_but_a_missing_robots_txt_does_not(site, tmp_path):
    site.page("/", links=["/gone", "/broken", "/moved"])
    site.page("/broken", status=500)
    site.redirect("/moved", "/")

    assert counts(harvest(tmp_path, site.url())) == {"done": 4, "failed": 2, "left_out": 0}


def test_one_refused_seed_is_one_failure(tmp_path):
    result = harvest(tmp_path, f"http://127.0.0.1:{closed_port()}/")

    assert counts(result) == {"done": 1, "failed": 1, "left_out": 0}


def test_the_queue_is_left_out_at_a_limit_until_that_is_raised(site, tmp_path):
    site.page("/", links=["/1", "/2", "/3"])

    for _ in range(2):
        result = harvest(tmp_path, site.url(), max_documents=1)
        assert counts(result)["left_out"] == len(result.left_out) == 3
    assert "Raise the “Document limit” (max_documents)" in result.outcome.explanation

    assert counts(harvest(tmp_path, site.url(), max_documents=9))["left_out"] == 0


def test_advice_names_a_setting_as_the_pages_do_and_as_the_command_does(site, tmp_path):
    site.file("/robots.txt", "User-agent: *\nDisallow: /")

    assert "set “robots.txt” to Ignore (robots=ignore)" in harvest(tmp_path, site.url()).outcome.explanation
