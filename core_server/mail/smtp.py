"""One conversation with the mail server."""

import smtplib
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core_server.settings import MailSettings
from harvestry_common.errors import Unavailable

# Together with a slow look-up, still well within a step's lease.
GREETING_SECONDS = 6
TALKING_SECONDS = 20

_WANTS_LOGIN_OR_TLS = 530


@dataclass(frozen=True)
class Refusal:
    code: int
    words: str

    @classmethod
    def of(cls, code: int, answer: bytes | str) -> "Refusal":
        words = answer.decode(errors="replace") if isinstance(answer, bytes) else answer
        return cls(code, "".join(filter(str.isprintable, " ".join(words.split())))[:300].rstrip("."))

    @property
    def is_final(self) -> bool:
        """A demand for a login is about the core's settings, and not about the message."""
        return self == UNANSWERED or (500 <= self.code < 600 and self.code != _WANTS_LOGIN_OR_TLS)

    def __str__(self) -> str:
        return f"{self.code} {self.words}"


UNANSWERED = Refusal(0, "no answer")
"""The server had the whole message, so trying again could deliver it again, and for ever."""


class _Plain(smtplib.SMTP):
    has_sent_body = False
    before_body: Callable[[], None]

    def data(self, msg: Any) -> tuple[int, bytes]:
        self.before_body()
        return super().data(msg)

    def send(self, s: Any) -> None:
        super().send(s)
        # Commands are text. The message goes as bytes, in one piece with its closing full stop.
        self.has_sent_body |= isinstance(s, bytes)


class _Secure(_Plain, smtplib.SMTP_SSL):
    pass


def hand_over(
    settings: MailSettings,
    authority: Path | None,
    sender: str,
    recipients: Sequence[str],
    message: bytes,
    before_body: Callable[[], None] = lambda: None,
) -> dict[str, Refusal]:
    """Returns the recipients for whom it was not taken. Raises Unavailable if the server cannot be used."""
    with _talking(settings, authority) as smtp:
        smtp.before_body = before_body
        return _offer(smtp, sender, recipients, message)


def greet(settings: MailSettings, authority: Path | None) -> bytes | None:
    """Logs in, and sends nothing. Returns the server's certificate in DER, if it showed one."""
    with _talking(settings, authority) as smtp:
        return smtp.sock.getpeercert(binary_form=True) if isinstance(smtp.sock, ssl.SSLSocket) else None


@contextmanager
def _talking(settings: MailSettings, authority: Path | None) -> Iterator[_Plain]:
    server = f"The mail server {settings.host}:{settings.port}"
    try:
        with _connected(settings, authority) as smtp:
            yield smtp
        return
    except smtplib.SMTPAuthenticationError as error:
        answer = Refusal.of(error.smtp_code, error.smtp_error)
        trouble = f"refuses the login ({answer}). The operator must check mail.username and mail.password"
    except smtplib.SMTPResponseException as error:
        trouble = f"takes no mail just now ({Refusal.of(error.smtp_code, error.smtp_error)})"
    except smtplib.SMTPNotSupportedError as error:
        trouble = f"lacks what the settings ask for ({_brief(error)}). The operator must check mail.security"
    except ssl.SSLCertVerificationError as error:
        trouble = (
            f"has a certificate that is not trusted ({error.verify_message.rstrip('.')}). "
            "The operator must check mail.host, or set tls_authority"
        )
    except ssl.SSLError as error:
        trouble = f"does not speak TLS ({error.reason}). The operator must check mail.security and mail.port"
    except UnicodeError:
        trouble = (
            "cannot be used. The operator must write mail.host, mail.username and mail.password in ASCII"
        )
    except OSError as error:
        trouble = f"does not answer ({_brief(error)})"
    raise Unavailable(f"{server} {trouble}.")


def _brief(error: OSError) -> str:
    return (error.strerror or str(error)).rstrip(".")


@contextmanager
def _connected(settings: MailSettings, authority: Path | None) -> Iterator[_Plain]:
    deadline = time.monotonic() + TALKING_SECONDS
    smtp: _Plain
    if settings.security == "tls":
        smtp = _Secure(settings.host, settings.port, timeout=GREETING_SECONDS, context=_verifying(authority))
    else:
        smtp = _Plain(settings.host, settings.port, timeout=GREETING_SECONDS)
    with closing(smtp), _cut_off_at(deadline, smtp):
        if settings.security == "starttls":
            smtp.starttls(context=_verifying(authority))
        smtp.ehlo_or_helo_if_needed()
        if settings.username:
            smtp.login(settings.username, settings.password.get_secret_value())
        yield smtp
        # The message has been taken, whatever becomes of the farewell.
        with suppress(OSError):
            smtp.quit()


def _verifying(authority: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if authority:
        context.load_verify_locations(authority)
    return context


@contextmanager
def _cut_off_at(deadline: float, smtp: smtplib.SMTP) -> Iterator[None]:
    """A socket's timeout bounds each answer, but not their sum."""
    assert smtp.sock
    smtp.sock.settimeout(TALKING_SECONDS)
    # A second handle on the connection, since STARTTLS replaces the first.
    with socket.fromfd(smtp.sock.fileno(), smtp.sock.family, smtp.sock.type) as handle:

        def cut() -> None:
            with suppress(OSError):
                handle.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(deadline - time.monotonic(), cut)
        timer.daemon = True
        timer.start()
        try:
            yield
        except OSError:
            if time.monotonic() >= deadline:
                raise TimeoutError(f"not finished after {TALKING_SECONDS} seconds") from None
            raise
        finally:
            timer.cancel()


def _offer(smtp: _Plain, sender: str, recipients: Sequence[str], message: bytes) -> dict[str, Refusal]:
    try:
        refused = smtp.sendmail(sender, recipients, message)
    except smtplib.SMTPRecipientsRefused as error:
        # After a 421 the server has hung up, and even those whom it had accepted were sent nothing.
        refused = dict.fromkeys(recipients, (421, b"The server ended the connection")) | error.recipients
    except (smtplib.SMTPSenderRefused, smtplib.SMTPDataError) as error:
        is_garbled = smtp.has_sent_body and not 400 <= error.smtp_code < 600
        refusal = UNANSWERED if is_garbled else Refusal.of(error.smtp_code, error.smtp_error)
        return dict.fromkeys(recipients, refusal)
    except OSError:
        if not smtp.has_sent_body:
            raise
        return dict.fromkeys(recipients, UNANSWERED)
    return {address: Refusal.of(*answer) for address, answer in refused.items()}
