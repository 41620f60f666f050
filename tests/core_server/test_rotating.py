from contextlib import closing

from core_server.credentials.services import accept_secret, secrets_of
from core_server.soap import serve_agent
from tests.core_server.library import Library
from wsdl.server import Credentials

FIRST, SECOND, THIRD = (letter * 24 for letter in "abc")


def test_a_call_does_not_end_a_rotation_that_began_after_it(tmp_path):
    with closing(Library(tmp_path, agent_secrets={"one": FIRST}, logins_secret="l" * 32)) as library:

        def call_with(secret):
            library.do(accept_secret, library.settings, "one", secret)
            return serve_agent(library.core, Credentials("one", secret))

        def secrets():
            with library.database.reading() as session:
                known = secrets_of(session, library.settings, "one")
            return known.in_use, known.coming

        overtaken, latest = call_with(SECOND), call_with(THIRD)

        overtaken._end_rotation()
        assert secrets() == (FIRST, THIRD)
        latest._end_rotation()
        assert secrets() == (THIRD, "")
