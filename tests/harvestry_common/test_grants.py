from uuid import uuid4

import pytest

from harvestry_common.errors import Forbidden, NotAuthenticated
from harvestry_common.grants import make_grant, make_ticket, read_grant, read_ticket

RESULT = uuid4()
TICKET = make_ticket("secret", RESULT)
GRANT = make_grant("secret", RESULT, 2**40)


def spoilt(token):
    yield from ("", ".", "é", f"{token}é", token[:-1], token.rpartition(".")[0])
    for at, character in enumerate(token):
        yield token[:at] + ("1" if character == "0" else "0") + token[at + 1 :]


def test_a_ticket_and_a_grant_name_their_result():
    assert read_ticket("secret", TICKET) == read_grant("secret", GRANT) == RESULT


def test_nothing_else_passes_for_a_ticket():
    for token in (GRANT, make_ticket("other", RESULT), *spoilt(TICKET)):
        with pytest.raises(NotAuthenticated):
            read_ticket("secret", token)


def test_nothing_else_passes_for_a_grant():
    for token in (TICKET, make_grant("other", RESULT, 2**40), *spoilt(GRANT)):
        with pytest.raises(Forbidden, match="not valid"):
            read_grant("secret", token)


def test_a_grant_expires():
    with pytest.raises(Forbidden, match="expired"):
        read_grant("secret", make_grant("secret", RESULT, 1))
