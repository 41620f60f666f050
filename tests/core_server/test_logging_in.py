"""Passwords, the limits on guessing them, and time-outs."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from argon2 import PasswordHasher, extract_parameters
from sqlalchemy import func, select, update

from core_server.accounts import credentials, logins, passwords, throttle
from core_server.accounts.logging_in import log_in
from core_server.accounts.models import Guess, Login, User
from core_server.accounts.throttle import Throttled
from core_server.administration import ownership
from core_server.administration.duties import duties
from core_server.authority import Actor
from core_server.columns import now
from core_server.system.models import StoredParameters
from harvestry_common.errors import Invalid, NotAuthenticated
from harvestry_common.forwarding import source_at
from tests.curator import PASSWORD
from tests.people import member, stored

HERE, THERE = "192.0.2.1", "192.0.2.2"


def outcome(library, username="admin", password="wrong", address=HERE, **options):
    try:
        log_in(library.database, username, password, address=address, **options)
    except NotAuthenticated:
        return "wrong"
    except Throttled:
        return "throttled"
    return "in"


def guess(library, username, *addresses):
    with library.database.writing() as session:
        for address in addresses:
            throttle.count_guess(session, username, address)


def change(library, model, **values):
    with library.database.writing() as session:
        session.execute(update(model).values(**values))


def guesses_kept(library):
    with library.database.reading() as session:
        return session.scalar(select(func.count(Guess.id)))


def test_a_hash_with_other_parameters_is_replaced_at_login(library):
    change(library, User, password_hash=PasswordHasher(1, 1024, 1).hash(PASSWORD))

    assert outcome(library, password=PASSWORD) == "in"

    used = extract_parameters(stored(library, "admin").password_hash)
    assert (used.type.name, used.memory_cost, used.time_cost) == ("ID", 19456, 2)
    assert outcome(library, password=PASSWORD) == "in"


@pytest.mark.parametrize("username", ["admin", "nobody"])
def test_five_wrong_passwords_bring_a_wait_whether_or_not_the_name_exists(any_library, username):
    spellings = [username, username.upper(), f" {username}"] * 2

    assert [outcome(any_library, each) for each in spellings] == ["wrong"] * 5 + ["throttled"]
    assert outcome(any_library, username, PASSWORD) == "throttled"
    assert outcome(any_library, username, address=THERE) == "wrong"
    assert guesses_kept(any_library) == 6

    change(any_library, Guess, made_at=now() - throttle.WINDOW)
    assert outcome(any_library, username) == "wrong"
    assert guesses_kept(any_library) == 1


def test_guesses_sent_together_gain_nothing(library):
    with ThreadPoolExecutor(10) as pool:
        outcomes = list(pool.map(lambda _: outcome(library), range(10)))

    assert outcomes.count("wrong") == 5


def test_people_at_one_address_can_log_in_together(any_library):
    names = [member(any_library, f"reader{number}").name for number in range(8)]

    with ThreadPoolExecutor(8) as pool:
        outcomes = set(pool.map(lambda name: outcome(any_library, name, PASSWORD), names * 3))

    assert outcomes == {"in"}
    assert guesses_kept(any_library) == 0


def test_strangers_cannot_lock_a_user_out_of_their_own_browser(library):
    member(library, "reader", "Reader")
    own, anothers = (logins.mark_of(log_in(library.database, name, PASSWORD)) for name in ("admin", "reader"))
    guess(library, "admin", *(f"198.51.100.{each}" for each in range(throttle.FOR_A_NAME)))

    assert outcome(library, password=PASSWORD) == "throttled"
    assert outcome(library, password=PASSWORD, marks=[anothers, "\x00"]) == "throttled"
    assert outcome(library, password=PASSWORD, marks=[own]) == "in"
    assert [outcome(library, marks=[own]) for _ in range(6)] == ["wrong"] * 5 + ["throttled"]


def test_one_address_cannot_try_name_after_name(library):
    for number in range(throttle.FROM_A_SOURCE):
        guess(library, f"name{number}", source_at(f"2001:db8::{number}"))

    assert outcome(library, password=PASSWORD, address="2001:db8::ffff") == "throttled"
    assert outcome(library, password=PASSWORD, address="2001:db8:1::1") == "in"


def test_only_so_many_guesses_are_kept(library, monkeypatch):
    monkeypatch.setattr(throttle, "MOST_KEPT", 3)

    guess(library, "admin", *"abcdefgh")

    assert guesses_kept(library) == 3


def test_the_current_password_cannot_be_guessed_from_inside_a_login(library):
    for refusal in [Invalid] * 5 + [Throttled]:
        with pytest.raises(refusal):
            credentials.change_password(
                library.database, library.admin, "wrong", "a new password", keep_login=0
            )


@pytest.mark.parametrize("weak", ["short", "aaaaaaaaaaaa", PASSWORD])
def test_a_weak_or_unchanged_password_is_refused(library, weak):
    with pytest.raises(Invalid, match="Choose a password"):
        credentials.change_password(library.database, library.admin, PASSWORD, weak, keep_login=0)


def test_a_password_replaced_while_it_is_checked_does_not_log_in(library, monkeypatch):
    matches, other = passwords.matches, passwords.chosen("another good password")

    def overtaken(*arguments):
        change(library, User, password_hash=other)
        return matches(*arguments)

    monkeypatch.setattr(passwords, "matches", overtaken)

    assert outcome(library, password=PASSWORD) == "wrong"


def test_the_operators_reset_unlocks_reactivates_and_makes_local(library):
    remote = member(library, "remote", "Reader", in_directory=True)
    library.do(ownership.deactivate, remote.user_id)
    guess(library, "remote", *[HERE] * 5)

    remarks = credentials.reset_password(
        library.database, Actor.system("The operator"), "Remote", "from the operator"
    )

    assert outcome(library, "remote", "from the operator") == "in"
    assert stored(library, "remote").must_change_password
    assert len(remarks) == 3


def test_a_duty_closes_timed_out_logins_at_their_last_use(any_library):
    library = any_library
    with library.database.writing() as session:
        session.merge(StoredParameters(id=1, values={"idle_minutes": 15}))
    idle = log_in(library.database, "admin", PASSWORD)
    last_use = now() - timedelta(minutes=15)
    change(library, Login, last_seen_at=last_use)
    busy = log_in(library.database, "admin", PASSWORD)
    assert logins.resume(library.database, [idle], by_hand=True) is None

    [duty] = duties(library.core)
    assert not duty.turn()

    with library.database.reading() as session:
        ends = session.execute(select(Login.ended_at, Login.timed_out).order_by(Login.id)).all()
        assert ends == [(last_use, True), (None, False)]
        assert logins.has_timed_out(session, [idle])
        assert not logins.has_timed_out(session, [busy])


def test_use_keeps_a_login_alive_under_the_shortest_time_out(library):
    with library.database.writing() as session:
        session.merge(StoredParameters(id=1, values={"idle_minutes": 1}))
    token = log_in(library.database, "admin", PASSWORD)
    change(library, Login, last_seen_at=(earlier := now() - timedelta(seconds=20)))

    assert logins.resume(library.database, [token], by_hand=True)

    with library.database.reading() as session:
        assert session.scalar(select(Login.last_seen_at)) >= earlier + timedelta(seconds=20)
