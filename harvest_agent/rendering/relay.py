"""The source of a browser's requests while it logs in: the built-in fetcher, recording nothing.

Unlike a harvested page, this one may post, and the browser keeps the cookies, which its scripts may need.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from urllib.parse import parse_qsl

from harvest_agent.builtin import certificates, failures
from harvest_agent.builtin.failures import Failure
from harvest_agent.builtin.fetch import Fetcher, user_agent_for
from harvest_agent.builtin.frontier import PREREQUISITE, Candidate
from harvest_agent.builtin.logging_in import PASSING_STATUSES, LoginFailed, not_answered
from harvest_agent.builtin.response import Response
from harvest_agent.builtin.stepping import Errand
from harvest_agent.builtin.transfer import Allowance, Extras
from harvest_agent.rendering.bridge import MOST_BYTES, MOST_FILE_BYTES, Answer, Refusal, Request
from harvest_agent.rendering.fetching import AwaitedFetcher
from harvestry_common.urls import origin_of, resolve

AT_ONCE = 6

_NOT_NEEDED = ("Image", "Media", "Font", "Ping", "EventSource", "CSPViolationReport", "Manifest", "Prefetch")
_OF_THE_TRANSFER = ("accept-encoding", "connection", "content-length", "host", "user-agent")


class Relay:
    """Make it in the event loop, and close it."""

    def __init__(self, errand: Errand, refusal_of: Callable[[str], Awaitable[Failure | None]]) -> None:
        self._login, self._basic_logins = errand.login, errand.crawl.logins
        self._refusal_of = refusal_of
        self._fetcher = AwaitedFetcher(
            Fetcher(errand.crawl, user_agent_for(errand.crawl), Allowance(MOST_BYTES), errand.spool)
        )
        self._connections = asyncio.Semaphore(AT_ONCE)
        self.setback: LoginFailed | None = None
        """The latest thing that went wrong with a page, or with something that it sent."""

    def close(self) -> None:
        self._fetcher.close()

    async def answer(self, request: Request) -> Answer | Refusal:
        url = resolve(request.url, request.url)
        if request.kind in _NOT_NEEDED or not url:
            return Refusal("a login does not need it.")
        try:
            self._check_destination(request, url)
            if refusal := await self._refusal_of(url):
                raise LoginFailed(f"{refusal.cause}. The login needs that address.")
            result = await self._fetch(url, request)
            if isinstance(result, Failure):
                raise not_answered(result)
            with result.exchange.body:
                return self._answer(request, result)
        except LoginFailed as failed:
            self._note(request, url, failed)
            return Refusal(str(failed))

    def _answer(self, request: Request, response: Response) -> Answer:
        # A script from a server that may be an impostor could read the password as it is typed.
        if certificates.FIELD in response.exchange.fields and not self._login.any_certificate:
            raise LoginFailed(str(failures.UNTRUSTED))
        if response.status >= 400:
            cause = f"{failures.http_status(response.status).cause}."
            self._note(
                request,
                response.exchange.url,
                LoginFailed(cause, passing=response.status in PASSING_STATUSES),
            )
        return Answer(response.status, response.headers(), response.content(MOST_FILE_BYTES))

    def _note(self, request: Request, url: str, failed: LoginFailed) -> None:
        """Addresses may hold tickets, so only the server is named. Other sites' trackers are no news."""
        own = self._login.may_post_to(url)
        if request.is_page or (own and request.kind != "Other") or self._holds_password(request):
            self.setback = LoginFailed(f"At {origin_of(url)}, {failed}", passing=failed.passing)

    def _holds_password(self, request: Request) -> bool:
        password, body = self._login.password, request.body.decode(errors="replace")
        pairs = parse_qsl(request.url.partition("?")[2]) + parse_qsl(body)
        return bool(password) and (password in body or any(value == password for _, value in pairs))

    def _check_destination(self, request: Request, url: str) -> None:
        if request.method not in ("GET", "HEAD", "OPTIONS"):
            if not self._login.may_post_to(url):
                raise LoginFailed(
                    "nothing was sent, as the login is not for that server. If you trust it, add the step: "
                    f"trust {origin_of(url)}"
                )
        elif self._holds_password(request):
            raise LoginFailed("nothing was sent, as the page would put the password in an address.")

    async def _fetch(self, url: str, request: Request) -> Response | Failure:
        sent = {name: value for name, value in request.headers.items() if name not in _OF_THE_TRANSFER}
        extras = Extras(
            method=request.method,
            headers=tuple(f"{name}: {value}" for name, value in sent.items()),
            post=None if request.method in ("GET", "HEAD") else request.body,
            any_certificate=self._login.any_certificate,
            auxiliary=True,
            without_jar=True,
        )
        basic = next((each for each in self._basic_logins if each.covers(url) and not each.trouble), None)
        if basic and "authorization" not in sent:
            trusting = basic.any_certificate and extras.any_certificate
            extras = replace(extras, authorization=basic.authorization, any_certificate=trusting)
        async with self._connections:
            candidate = Candidate(url, PREREQUISITE, "" if extras.post is None else f"{origin_of(url)}/")
            return await self._fetcher.fetch(candidate, extras)
