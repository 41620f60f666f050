"""`harvestry harvest` and `crawl`."""

from pathlib import Path
from typing import Annotated

import typer

from harvestry.cli.options import DEFAULT_DATA, USUAL_PORT, FirstPort, NewData
from harvestry_common.memory import collect_garbage_seldom

Seeds = Annotated[list[str], typer.Argument(metavar="URL...", help="The seeds.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="A profile setting, such as politeness=polite|medium|aggressive|none, "
        "scope=page|folder|host|domain, hops_outside=1, offsite=no, robots=ignore, max_documents=500, "
        "max_bytes=2GB, max_time=12h or max_hops=3. docs/settings.md lists them all.",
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


def harvest(
    seeds: Seeds,
    data: NewData = DEFAULT_DATA,
    port: FirstPort = USUAL_PORT,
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
