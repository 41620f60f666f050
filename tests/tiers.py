"""Which tests plain `scripts/test` leaves out, and which go first when all are run."""

from fnmatch import fnmatch

# Longest first, so that no worker is left alone with one at the end.
SLOW = [
    "core_server/test_patching.py",
    "webapp/test_accessibility.py",
    "webapp/test_every_route.py",
    "system/test_soak.py",
    "system/test_installed.py",
    "system/test_heritrix.py",
    "system/test_harvest_command.py",
    "digital_asset_store/faults/*",
    "system/*",
    "harvest_agent/builtin/test_login_steps.py",
    "harvest_agent/browser/*",
    "harvest_agent/heritrix/*",
    "digital_asset_store/batch/test_dask.py",
    "digital_asset_store/batch/test_runs.py",
    "digital_asset_store/test_archives.py",
    "digital_asset_store/viewers/test_exports.py",
    *(
        f"core_server/test_{name}.py"
        for name in (
            *("snapshots", "fixity", "checks", "aftercare", "package_contents", "erasures", "accessions"),
            *("quality", "collections", "repairing", "replication", "backups", "moving", "several_cores"),
        )
    ),
    *(
        f"webapp/test_{name}.py"
        for name in (
            *("no_leaks", "curating_by_api", "readers", "repair", "public_access", "archives", "logins"),
            *("domain_pages", "restrictions", "reviewing", "oai", "viewers", "accessions", "copies"),
            *("public_banner", "people", "arks"),
        )
    ),
    "harvestry/*",
    *(
        f"harvest_agent/builtin/test_{name}.py"
        for name in ("transfers", "finding", "traps", "snapshot_jobs", "live", "resuming")
    ),
    *(
        f"digital_asset_store/test_{name}.py"
        for name in ("search", "exploring", "dependencies", "deriving", "failover")
    ),
    "test_fuzzing.py",
    "harvest_agent/test_rendering.py",
    "wsdl/test_benchmark.py",
]
# A whole harvest through the three services, into the archive; and the commands on files.
KEPT = [
    "system/test_workflows.py",
    *(f"harvestry/test_{name}.py" for name in ("crawl", "index", "loading", "validate")),
]
OUTSIDE_FIXTURES = {"agents_browse", "browser", "heritrix", "mariadb", "postgresql", "s3"}

LEFT_OUT = """\
This was the quick tier. It left out the slow tests (most of those with real processes, the store's
faults, the visits to every route, and the others in tests/tiers.py) and all that need an outside program,
such as Chromium, Heritrix or a database server. `scripts/test --all` runs everything, and
`scripts/test FILE` runs all of a file."""


def is_quick(config):
    """Not if the caller has chosen the tests."""
    chosen = config.option.file_or_dir or config.option.keyword or config.option.markexpr
    return config.getoption("--quick") and not chosen


def rank_of(path, config):
    name = path.as_posix().removeprefix(f"{config.rootpath}/tests/")
    return next((rank for rank, pattern in enumerate(SLOW) if fnmatch(name, pattern)), len(SLOW))


def is_slow_file(path, config):
    kept = path in [config.rootpath / "tests" / name for name in KEPT]
    return path.match("test_*.py") and rank_of(path, config) < len(SLOW) and not kept


def is_slow(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    uses = {*item.fixturenames, *(each for each in parameters if isinstance(each, str))}
    return bool(item.get_closest_marker("slow") or uses & OUTSIDE_FIXTURES)
