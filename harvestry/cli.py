"""The command line. Each subcommand imports its modules only when it runs, so that all start quickly."""

import atexit
import gc
import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from harvestry import (
    archive_cli,
    backup_cli,
    batch_cli,
    doctor_cli,
    fixity_cli,
    heritrix_cli,
    hosts_cli,
    import_cli,
    replicas_cli,
    snapshot_cli,
    template_cli,
)
from harvestry_common.errors import HarvestryError
from harvestry_common.processes import collect_garbage_seldom

app = typer.Typer(
    help="Harvestry: harvest websites, review them and deposit them in a digital archive.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

DEFAULT_DATA = Path("harvestry-data")

Data = Annotated[Path, typer.Option(metavar="DIR", help="The installation's folder, made if need be.")]
Ports = Annotated[
    int,
    typer.Option(
        metavar="N", min=1, max=65532, help="The core's port. Replay, store and agent take the next three."
    ),
]
Config = Annotated[Path, typer.Option(metavar="FILE", help="The service's settings, in TOML.")]
Seeds = Annotated[list[str], typer.Argument(metavar="URL...", help="The seeds.")]
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="ARC or WARC files, plain or gzipped.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="A profile setting, such as politeness=polite|medium|aggressive|none, "
        "scope=page|folder|host|domain, hops_outside=1, offsite=no, robots=ignore, max_documents=500, "
        "max_bytes=2GB, max_time=12h or max_hops=3. docs/crawler.md lists them all.",
    ),
]
Template = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A crawler-beans template. Heritrix does the crawl.")
]
LoginUser = Annotated[
    str | None,
    typer.Option(
        metavar="USER",
        help="Log in to the site. The password is asked for, or read from HARVESTRY_LOGIN_PASSWORD.",
    ),
]
LoginPage = Annotated[
    str,
    typer.Option(metavar="URL", help="The page with the login form. Without one, the login is HTTP Basic."),
]
LoginFor = Annotated[
    str,
    typer.Option(metavar="URL", help="The folder that the login is for, if not the first seed's whole site."),
]
LoginWords = Annotated[str, typer.Option(metavar="TEXT", help="Words that the site shows once logged in.")]
LoginSteps = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Steps that a browser takes from --login-page, one to a line."),
]
LoginCookies = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Log in with exported cookies: cookies.txt, JSON or a Cookie header. --login-page is then "
        "a page that only members see.",
    ),
]
LoginAnyCertificate = Annotated[
    bool, typer.Option("--login-any-certificate", help="Send the password even if the certificate is bad.")
]


@app.command()
def up(
    data: Data = DEFAULT_DATA,
    port: Ports = 8080,
    allow_network: Annotated[
        list[str] | None,
        typer.Option(metavar="CIDR", help="Let harvests reach this private network. May be repeated."),
    ] = None,
    readers_port: Annotated[
        int | None,
        typer.Option(
            min=1, max=65535, metavar="N", help="Also serve the readers' site, alone, on this port."
        ),
    ] = None,
) -> None:
    """Run and supervise all three services."""
    collect_garbage_seldom()
    from harvestry.commands import up

    up.run(data, port, allow_network or [], readers_port)


@app.command()
def core(config: Config) -> None:
    """Run the core: pages, scheduler and robots."""
    collect_garbage_seldom()
    from harvestry.commands import core

    core.run(config)


@app.command()
def agent(config: Config) -> None:
    """Run a harvest agent."""
    collect_garbage_seldom()
    from harvestry.commands import agent

    agent.run(config)


@app.command()
def store(config: Config) -> None:
    """Run the digital asset store and its replay."""
    collect_garbage_seldom()
    from harvestry.commands import store

    store.run(config)


@app.command()
def harvest(
    seeds: Seeds,
    data: Data = DEFAULT_DATA,
    port: Ports = 8080,
    assignments: Assignments = None,
    archive: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Endorse the result and deposit its package here.")
    ] = None,
    template: Template = None,
    login: LoginUser = None,
    login_page: LoginPage = "",
    login_for: LoginFor = "",
    login_words: LoginWords = "",
    login_any_certificate: LoginAnyCertificate = False,
    login_steps: LoginSteps = None,
    login_cookies: LoginCookies = None,
) -> None:
    """Harvest through all three services. Run it again after an interruption, and it continues."""
    collect_garbage_seldom()
    from harvestry.commands import harvest
    from harvestry.commands.login_options import login_from

    given = login_from(
        seeds[0], login, login_page, login_for, login_words, login_any_certificate, login_steps, login_cookies
    )
    harvest.run(seeds, data, port, assignments or [], archive, given, template)


@app.command()
def crawl(
    seeds: Seeds,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the WARC files and crawl.log.")],
    assignments: Assignments = None,
    template: Template = None,
    earlier: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR", help="An earlier crawl's folder: refer to what it holds. May be repeated."
        ),
    ] = None,
    login: LoginUser = None,
    login_page: LoginPage = "",
    login_for: LoginFor = "",
    login_words: LoginWords = "",
    login_any_certificate: LoginAnyCertificate = False,
    login_steps: LoginSteps = None,
    login_cookies: LoginCookies = None,
    proxy: Annotated[
        str,
        typer.Option(
            metavar="URL",
            envvar="HARVESTRY_PROXY",
            help="An HTTP proxy, as http://HOST:PORT. If it needs USER:PASSWORD@, use the variable.",
        ),
    ] = "",
    no_proxy: Annotated[
        list[str] | None,
        typer.Option("--no-proxy", metavar="DOMAIN|CIDR", help="Reach this directly. May be repeated."),
    ] = None,
    proxy_finds_names: Annotated[
        bool,
        typer.Option("--proxy-finds-names", help="Leave to the proxy the names that cannot be found here."),
    ] = False,
    restrictions: Annotated[
        str, typer.Option(metavar="FILE", help="Do-not-harvest, slow-down and trap lists, as JSON.")
    ] = "",
    institution: Annotated[str, typer.Option(metavar="NAME", help="Named in the user agent.")] = "",
    curator: Annotated[str, typer.Option(metavar="NAME", help="Named in the user agent.")] = "",
    about: Annotated[
        str,
        typer.Option(metavar="URL", help="Your page on the purpose and how to opt out, for the user agent."),
    ] = "",
) -> None:
    """Run the harvester alone. Run it again after an interruption, and it continues."""
    from harvestry.commands import crawl
    from harvestry.commands.crawl_owners import Courtesies
    from harvestry.commands.login_options import login_from
    from harvestry_common.proxies import parse_proxy

    route = parse_proxy(proxy, no_proxy or [], finds_names=proxy_finds_names) if proxy else None
    given = login_from(
        seeds[0], login, login_page, login_for, login_words, login_any_certificate, login_steps, login_cookies
    )
    flags = Courtesies(restrictions=restrictions, institution=institution, curator=curator, about=about)
    crawl.run(seeds, out, assignments or [], earlier or (), given, route, flags, template)


@app.command()
def index(files: Files) -> None:
    """Print a sorted CDXJ index."""
    from harvestry.commands import index

    index.run(files)


@app.command()
def validate(files: Files) -> None:
    """Check structure and digests, naming the file and offset of each fault."""
    from harvestry.commands import validate

    validate.run(files)


@app.command()
def replay(
    files: Files,
    port: Annotated[int, typer.Option(metavar="N", min=1, max=65535)] = 8081,
    proxy_port: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=65535, help="Also serve them unrewritten, as an HTTP proxy."),
    ] = None,
) -> None:
    """Serve the files' captures at /TIMESTAMP/URL, and to pywb at /cdx."""
    from harvestry.commands import replay

    replay.run(files, port, proxy_port)


@app.command()
def wacz(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="WARC files, plain or gzipped.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The new file, such as site.wacz.")],
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What viewers call it. If left out, the file's name.")
    ] = None,
) -> None:
    """Pack WARC files as a WACZ, which ReplayWeb.page opens.

    If they hold revisits, also name the files of the harvests that those refer to.
    """
    from harvestry.commands import wacz

    wacz.run(files, out, title)


schedule = typer.Typer(help="Work with schedules.", no_args_is_help=True, rich_markup_mode=None)
targets = typer.Typer(help="Work with targets.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(archive_cli.app, name="archive")
app.add_typer(import_cli.app)
app.add_typer(schedule, name="schedule")
app.add_typer(targets, name="targets")
app.add_typer(batch_cli.app, name="batch")
app.command()(doctor_cli.doctor)
app.command()(fixity_cli.audit)
app.command()(fixity_cli.attic)
app.command()(backup_cli.backup)
app.command()(backup_cli.restore)
app.command()(backup_cli.move_database)
app.add_typer(heritrix_cli.app, name="heritrix")
app.add_typer(hosts_cli.app, name="hosts")
app.add_typer(replicas_cli.app, name="replicas")
app.add_typer(snapshot_cli.app, name="snapshot")
app.add_typer(template_cli.template, name="template")
app.add_typer(template_cli.profiles, name="profiles")


@schedule.command()
def preview(
    cron: Annotated[str, typer.Argument(help="A Quartz expression, such as '0 0 21 ? * MON'.")],
    zone: Annotated[str, typer.Option("--zone", metavar="ZONE", help="Such as Pacific/Auckland.")] = "UTC",
    after: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="In ISO 8601. If left out, now.")
    ] = None,
    count: Annotated[int, typer.Option(metavar="N", min=1, max=100_000)] = 10,
) -> None:
    """Print the next firings, one to a line."""
    from harvestry.commands import schedule_preview

    schedule_preview.run(cron, zone, after, count)


@targets.command("import")
def import_targets(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV, xlsx or a plain list of URLs.")],
    data: Data = DEFAULT_DATA,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the file, and import nothing.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the targets, each with name and seeds.")
    ] = False,
    mapping: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            metavar="HEADING=COLUMN",
            help="What a heading means, such as Website=seeds, 'Column A=name' or Owner=ignore. "
            "May be repeated.",
        ),
    ] = None,
    defaults: Annotated[
        list[str] | None,
        typer.Option(
            "--default",
            metavar="COLUMN=VALUE",
            help="For rows that give none, such as schedule=weekly or dc.language=en. May be repeated.",
        ),
    ] = None,
    sheet: Annotated[str, typer.Option(metavar="NAME", help="The sheet, if several hold targets.")] = "",
) -> None:
    """Import targets as admin: all of them or, if a row has a problem, none.

    The columns are name and seeds (or seed, or url), and optionally description, reference, permission,
    owner, schedule, profile, group and Dublin Core (dc.title and so on). A file may have 5,000 rows and 5 MB.
    """
    from harvestry.commands import targets_import

    targets_import.run(
        file,
        data,
        dry_run=dry_run,
        as_json=as_json,
        sheet=sheet,
        mapping=mapping or [],
        defaults=defaults or [],
    )


domains = typer.Typer(help="Work with domains.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(domains, name="domains")


@domains.command("import")
def import_domains(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A plain list, CSV or xlsx; gzip or zip too.")],
    data: Data = DEFAULT_DATA,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the file, and import nothing.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the counts, the refused lines, and each domain's seeds.")
    ] = False,
    column: Annotated[
        str, typer.Option(metavar="NAME", help="The heading or letter of the names' column, or all.")
    ] = "",
    sheet: Annotated[str, typer.Option(metavar="NAME", help="The sheet, if several hold domains.")] = "",
    opt_out: Annotated[
        str | None, typer.Option(metavar="REASON", help="Record that these domains have opted out.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The core's settings, for a core that runs alone.")
    ] = None,
) -> None:
    """Add domains to those of admin's agency, for snapshots.

    Names may be in Unicode or Punycode, or be URLs. Each line that is refused is reported, and the others
    are imported. Run again after an interruption, it adds the rest.
    """
    from harvestry.commands import domains_import

    domains_import.run(
        file, data, config, dry_run=dry_run, as_json=as_json, column=column, sheet=sheet, opt_out=opt_out
    )


@app.command()
def reset_password(
    user: Annotated[str, typer.Argument()] = "admin",
    data: Annotated[Path, typer.Option(metavar="DIR", help="The installation's folder.")] = DEFAULT_DATA,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The core's settings, for a core that runs alone.")
    ] = None,
) -> None:
    """Give a user a new password, random unless HARVESTRY_ADMIN_PASSWORD is set."""
    from harvestry.commands import reset_password

    reset_password.run(user, config or data / "core.toml")


def main() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    # Collecting garbage on the way out takes longer than many a command.
    atexit.register(gc.freeze)
    try:
        app(prog_name="harvestry")
    except HarvestryError as error:
        sys.exit(f"harvestry: {error}")
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"harvestry: {where}{error.strerror or error}.")
