"""One URL's passage through Heritrix: whether it may be fetched, when, and what came of it."""

import asyncio
import shutil
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from harvest_agent.builtin import failures
from harvest_agent.builtin.failures import Failure
from harvest_agent.builtin.frontier import PREREQUISITE, Candidate
from harvest_agent.builtin.retries import MAX_RETRY_AFTER, PASSING_STATUSES
from harvest_agent.heritrix.books import Capture
from harvest_agent.heritrix.relay import Relay, Way
from harvest_agent.heritrix.traffic import PUT_OFF, Reading, Traffic, failure_for
from harvestry_common.errors import NoSpace
from harvestry_common.urls import host_of, origin_of, resolve
from harvestry_common.warc.http import media_type
from harvestry_common.warc.revisits import reference_to

Message = dict[str, Any]

_GLANCE = 0.02
_ROOM_TO_WRITE = 2**20
_BROKE_OFF = replace(failures.DROPPED, cause="the response broke off")


def _broke_off(message: Message, relay: Relay) -> bool:
    """Heritrix takes whatever came before the connection closed for the whole body."""
    cut_on_purpose = any(note.endswith(("Trunc", "midFetchAbort")) for note in message["notes"])
    if cut_on_purpose or message["status"] in (204, 304):
        return False
    length = message.get("length", "").strip()[:18]
    return bool(message["size"] < int(length)) if length.isdecimal() else relay.was_reset


class Visit:
    def __init__(self, traffic: Traffic, port: int) -> None:
        self._traffic, self._books, self._port = traffic, traffic.books, port
        self._candidate: Candidate | None = None
        """None once there is nothing more to enter."""
        self._failure: Failure | None = None
        self._capture: Capture | None = None
        self._has_turn = self._logged_in = False
        self._rest = 0.0
        self.relay: Relay | None = None
        self.url = ""
        self.began = time.monotonic()

    async def answer(self, message: Message) -> Message:
        """A reply with a status ends the URL's processing."""
        if message.get("full"):
            raise NoSpace("The disk has no room for what Heritrix writes.")
        match message["step"]:
            case "judge":
                return await self._judge(message)
            case "settle":
                return self._settle(message)
            case _ if not self._candidate:
                return self._refuse(PUT_OFF)
            case "depart":
                return await self._depart(self._candidate)
            case "arrive":
                return self._arrive(message)
            case _:
                return self._enter(self._candidate, message)

    def _refuse(self, failure: Failure) -> Message:
        self._failure = failure
        if failure is PUT_OFF:
            self._candidate = None
        self.end()
        return {"status": failure.status}

    async def _judge(self, message: Message) -> Message:
        self._written = message["url"]
        self.url = resolve(self._written, self._written) or ""
        if self.url and message["prerequisite"]:
            origin = origin_of(self.url)
            page = self._traffic.deferred.get(origin) or Candidate("")
            self._candidate = Candidate(
                self.url, page.hops + PREREQUISITE, page.url, page.seed, robots_of=origin
            )
        elif self.url and (ticket := message.get("ticket")):
            self._candidate = self._books.queued(ticket)
            self._ticket = ticket
        if not self._candidate:
            return self._refuse(PUT_OFF)
        way = self._forbidden() or await self._traffic.ways.to(host_of(self.url))
        if isinstance(way, Failure):
            return self._refuse(way)
        self._way: Way = way
        return {}

    def _forbidden(self) -> Failure | None:
        assert self._candidate
        failure_of = self._books.exclusions.failure_of
        return failure_of(self._candidate.url) or failure_of(self.url)

    async def _depart(self, candidate: Candidate) -> Message:
        traffic = self._traffic
        if failure := await self._await_turn(candidate):
            return self._refuse(failure)
        headers = {} if candidate.robots_of else await traffic.logins.headers_for(self.url, self._is_genuine)
        self._logged_in = bool(headers)
        self._began_at, self.began = datetime.now(UTC), time.monotonic()
        self.relay = relay = Relay(traffic.crawl, traffic.pace, self.url, self._way)
        failure = await relay.connect()
        if failure := relay.failure or failure:
            return self._refuse(failure)
        return {"port": self._port, "headers": headers} if headers else {"port": self._port}

    async def _await_turn(self, candidate: Candidate) -> Failure | None:
        traffic, quotas, host = self._traffic, self._books.quotas, host_of(self.url)
        while not traffic.closed:
            if failure := self._forbidden():
                return failure
            over = quotas.refusal(candidate) if quotas and not candidate.robots_of else None
            if over and not quotas.may_lift(candidate):
                return over
            if over or not traffic.has_room():
                wait = _GLANCE
            elif not (wait := traffic.pace.until_start(len(traffic.under_way)) or traffic.ask_turn(host)):
                self._has_turn = True
                traffic.pace.start()
                traffic.under_way.add(self)
                quotas.note(candidate)
                return None
            await asyncio.sleep(min(wait, 0.25))
        return PUT_OFF

    async def _is_genuine(self) -> bool:
        with closing(Relay(self._traffic.crawl, self._traffic.pace, self.url, self._way)) as relay:
            return not await relay.connect() and await relay.has_good_certificate()

    def _arrive(self, message: Message) -> Message:
        assert self.relay
        relay, status, seconds = self.relay, message["status"], time.monotonic() - self.began
        self._rest = self._traffic.rest_after(host_of(self.url), seconds, relay.received, relay.throttled)
        if relay.failure:
            return self._refuse(relay.failure)
        if status <= 0:
            fault = message.get("fault", "")
            cause = failures.TLS if ".ssl." in fault else failures.TIMED_OUT if "Timeout" in fault else None
            return self._refuse(replace(cause or failures.DROPPED, status=status))
        if status in PASSING_STATUSES and (asked := message.get("retry_after", "")[:9]).isdecimal():
            self._rest = max(self._rest, min(int(asked), MAX_RETRY_AFTER))
        reply: Message = {"address": relay.address} if relay.address else {}
        if _broke_off(message, relay):
            if self._traffic.may_try_again(self.url):
                return self._refuse(_BROKE_OFF)
            reply["note"] = "disconnectTrunc"
            message["notes"].append(reply["note"])
        if self.url in self._books.unread:
            reply["unread"] = True
            message["notes"].append("linksNotRead")
        self._traffic.reading[self] = Reading(self.url, message["size"], time.monotonic())
        self._capture = capture = Capture(
            url=self._written,
            status=status,
            began=self._began_at,
            seconds=seconds,
            size=message["size"],
            digest=message.get("digest", "-"),
            notes=message["notes"],
        )
        self._give_turn_back()
        if self._logged_in:
            self._traffic.logins.note_answer(self.url, status)
        if revisit := self._revisit_for(capture):
            capture.saved, reply["revisit"] = capture.size, revisit
        return reply

    def _revisit_for(self, capture: Capture) -> dict[str, str] | None:
        originals = self._traffic.originals
        if not originals or any(note.endswith("Trunc") for note in capture.notes):
            return None
        original = originals(capture.digest)
        fields = original and reference_to(original, capture.digest, capture.size)
        # Heritrix writes these two itself.
        return {k: v for k, v in fields.items() if k not in ("WARC-Type", "WARC-Profile")} if fields else None

    def _enter(self, candidate: Candidate, message: Message) -> Message:
        if not (capture := self._capture):
            return {}
        if message["unwritten"]:
            if shutil.disk_usage(self._traffic.folder).free < capture.size + _ROOM_TO_WRITE:
                raise NoSpace("The disk has no room for a record.")
            self._failure = failure_for(-5, [])
            return {}
        capture.media_type = media_type(message.get("type", "")).lower()
        capture.recorded, capture.thread = message["recorded"], message["thread"]
        self._candidate = None
        tickets = {}
        if candidate.robots_of or self._books.queued(self._ticket):
            tickets = self._books.enter_capture(candidate, capture, message["links"])
        self.end()
        return {"tickets": tickets}

    def _settle(self, message: Message) -> Message:
        self.end()
        self._traffic.reading.pop(self, None)
        self._books.enter_refused(message["untaken"])
        if candidate := self._candidate:
            self._candidate, origin = None, origin_of(self.url)
            if message["again"]:
                # No thread has it meanwhile, so none may wait on its place in a quota.
                self._books.quotas.release(candidate)
                self._traffic.note_deferred(origin, candidate)
            else:
                self._enter_failure(candidate, origin, message)
        return {"rest": int(self._rest * 1000)}

    def _enter_failure(self, candidate: Candidate, origin: str, message: Message) -> None:
        failure = self._failure or failure_for(message["status"], message["notes"])
        if candidate.robots_of:
            self._traffic.note_no_robots(origin, failure)
            self._books.enter_robots_failure(candidate, failure.status)
        elif self._books.queued(self._ticket):
            if failure.status in (-50, -61):
                failure = self._traffic.no_robots.get(origin) or failures.robots_unavailable("no answer")
            self._books.enter_failure(candidate, failure)

    def _give_turn_back(self) -> None:
        if self._has_turn:
            self._has_turn = False
            host = host_of(self.url)
            self._rest = self._rest or self._traffic.rest_after(host, 0, 0, 0)
            self._traffic.turns.give_back(host, self._rest)
        if self.relay:
            self.relay.close()

    def end(self) -> None:
        self._give_turn_back()
        self._traffic.under_way.discard(self)
