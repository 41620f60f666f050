"""Debian's Firefox, which Playwright cannot drive, by the few Marionette commands that a test needs."""

import json
import socket
from contextlib import contextmanager

from tests.conftest import program
from tests.ports import accepts, free_ports
from tests.system.services import Command
from tests.waiting import eventually

# It looks up no name, and calls none of its maker's services.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.newtabpage.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
}


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.do("NewSession", acceptInsecureCerts=True, timeouts={"implicit": 90_000})

    def _receive(self):
        length = b""
        while (byte := self._stream.read(1)) != b":":
            assert byte, "Firefox has gone."
            length += byte
        return json.loads(self._stream.read(int(length)))

    def do(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, answer = self._receive()
        assert not error, error["message"]
        return answer.get("value") if isinstance(answer, dict) else answer

    def find(self, selector):
        """Waits for it."""
        [element] = self.do("FindElement", using="css selector", value=selector).values()
        return element

    def type(self, selector, text):
        self.do("ElementSendKeys", id=self.find(selector), text=text)

    def click(self, selector):
        self.do("ElementClick", id=self.find(selector))

    def enter(self, frame):
        self.do("SwitchToFrame", element=self.find(frame))

    def evaluate(self, expression):
        return self.do("ExecuteScript", script=f"return {expression}", args=[])

    def wait_for(self, selector, words):
        text = f"document.querySelector({selector!r})?.textContent ?? ''"
        eventually(lambda: words in self.evaluate(text), every=0.2, showing=lambda: self.evaluate(text))


@contextmanager
def firefox(folder):
    executable, port = program("firefox-esr", "firefox-esr"), free_ports()
    folder.mkdir()
    preferences = PREFERENCES | {"marionette.port": port}
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
    (folder / "user.js").write_text("".join(lines))
    options = ["--headless", "--marionette", "--no-remote", "--profile", folder]
    command = Command(["env", f"HOME={folder}", executable, *options], folder / "output")
    try:
        eventually(lambda: accepts(port), showing=lambda: command.output)
        with socket.create_connection(("127.0.0.1", port), 120) as link, link.makefile("rwb") as stream:
            yield Firefox(stream)
    finally:
        command.kill()
