"""How a service logs. Its child processes learn that from the environment, which holds no secret for it."""

import json
import logging
import os
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harvestry_common import log_context
from harvestry_common.errors import BadSetting, HarvestryError
from harvestry_common.log_file import append_line
from harvestry_common.log_lines import Entry, as_json, as_text, printable
from harvestry_common.log_repeats import Repeats, key_of
from harvestry_common.log_secrets import hide_secrets_of, without_secrets
from harvestry_common.recent_warnings import RecentWarning, keep_warning, mark_running

if TYPE_CHECKING:
    from harvestry_common.settings import ServiceSettings

VARIABLE = "HARVESTRY_LOGGING_AS"
MAX_MESSAGE = 4000
MAX_TRACEBACK = 16_000
SETTLE_SECONDS = 5.0

# Below warnings, libraries would log statements, headers and keys.
_OURS = (
    "core_server",
    "digital_asset_store",
    "harvest_agent",
    "harvestry",
    "harvestry_common",
    "webapp",
    "wsdl",
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Setup:
    service: str
    format: str = "text"
    level: str = "warning"
    file: str = ""
    file_size: int = 0
    old_files: int = 0
    folder: str = ""
    """Where its recent warnings are kept."""


def log_as(service: str, settings: "ServiceSettings | None" = None, *, alone: bool = True) -> None:
    """One that is not `alone` shares a person's terminal, which by default gets only warnings."""
    setup = _Setup(service)
    if settings:
        hide_secrets_of(settings)
        if file := settings.log_file:
            _check_writable(file)
        setup = _Setup(
            service,
            settings.log_format,
            settings.log_level or ("info" if alone or file else "warning"),
            str(file.absolute()) if file else "",
            int(settings.log_file_size),
            settings.log_old_files,
        )
    _set_up(setup)


def log_as_parent_does() -> None:
    """Call it first in a child process, forked or not. It needs only the environment."""
    _set_up(_inherited())


def child_environment() -> dict[str, str]:
    harvest = log_context.current_harvest()
    return dict(os.environ) | ({log_context.VARIABLE: str(harvest)} if harvest else {})


@contextmanager
def keeping_warnings(folder: Path) -> Iterator[None]:
    """For the service that has locked the folder, and the processes that it starts from now on."""
    setup = replace(_inherited(), folder=str(folder.absolute()))
    was_running = mark_running(folder, True)
    _set_up(setup)
    if was_running:
        log.warning("The %s was not stopped in order: it crashed, was killed or lost power.", setup.service)
    try:
        yield
    except HarvestryError as error:
        # The command prints it. It is kept for whoever wonders, later, why the service was away.
        at, message = datetime.now(UTC), printable(without_secrets(f"It could not run. {error}"))
        warning = RecentWarning(first_at=at, last_at=at, count=1, is_error=True, message=message)
        keep_warning(folder, message[:80], __name__, warning)
        mark_running(folder, False)
        _set_up(replace(setup, folder=""))
        raise
    log.info("The %s has stopped.", setup.service)
    mark_running(folder, False)


def log_start() -> None:
    """Once the service listens. Before that, a bad setting must be the only thing that it says."""
    log.info("The %s has started.", _inherited().service)


def log_last_words(error: HarvestryError) -> None:
    """Of a child process. Unless it is part of a running service, a person is waiting to read them."""
    if _inherited().folder:
        log.error("%s", error)
    else:
        print(f"harvestry: {error}", file=sys.stderr)


def _check_writable(file: Path) -> None:
    if file.is_file() and not os.access(file, os.R_OK | os.W_OK):
        reason = "it belongs to another user"
    elif file.exists() and not file.is_file():
        reason = "it is not a plain file"
    elif not (file.parent.is_dir() and os.access(file.parent, os.W_OK)):
        reason = "its folder is missing, or may not be written in"
    else:
        return
    raise BadSetting(f"Cannot log to {file}: {reason}. Mend that, or change the setting log_file.")


def _inherited() -> _Setup:
    try:
        return _Setup(**json.loads(os.environ.get(VARIABLE, "")))
    except (ValueError, TypeError):
        return _Setup("harvestry")


def _set_up(setup: _Setup) -> None:
    os.environ[VARIABLE] = json.dumps(asdict(setup))
    logging.basicConfig(level=logging.WARNING, handlers=[_Handler(setup)], force=True)
    for name in _OURS:
        logging.getLogger(name).setLevel(logging.INFO if setup.level == "info" else logging.NOTSET)
    logging.captureWarnings(True)
    sys.excepthook = _log_crash
    threading.excepthook = _log_crash_of_thread


def _log_crash(kind: type[BaseException], error: BaseException, trace: Any) -> None:
    log.error("A process ended with an unexpected error.", exc_info=(kind, error, trace))


def _log_crash_of_thread(crash: threading.ExceptHookArgs) -> None:
    if crash.exc_type is not SystemExit:
        log.error("A thread ended with an unexpected error.", exc_info=crash.exc_value)


class _Handler(logging.Handler):
    def __init__(self, setup: _Setup) -> None:
        super().__init__()
        self._setup = setup
        self._begin()

    def _begin(self) -> None:
        self._process = os.getpid()
        self._repeats = Repeats(self._write, self._keep)
        self._timer: threading.Timer | None = None

    def emit(self, record: logging.LogRecord) -> None:
        try:
            if self._process != os.getpid():
                self._begin()  # Forked: the counts are the parent's to write, and its timer is gone.
            entry = self._entry_for(record)
            if record.levelno < logging.WARNING:
                self._write(entry)
            else:
                self._repeats.take(entry)
                self._settle_later()
        except Exception:
            self.handleError(record)

    def handleError(self, record: logging.LogRecord) -> None:
        """Python's own would print the record's arguments as they are."""
        with suppress(OSError):
            os.write(2, f"A line from {record.name}:{record.lineno} could not be logged.\n".encode())

    def close(self) -> None:
        self._settle(at_once=True)
        super().close()

    def _settle_later(self) -> None:
        if self._timer is None and self._repeats.pending:
            timer = threading.Timer(SETTLE_SECONDS, self._settle)
            timer.daemon = True
            with suppress(RuntimeError):  # as when the process is ending
                timer.start()
                self._timer = timer

    def _settle(self, *, at_once: bool = False) -> None:
        assert self.lock
        with self.lock:
            if self._process == os.getpid():
                self._timer = None
                self._repeats.settle(time.time(), at_once=at_once)
                self._settle_later()

    def _entry_for(self, record: logging.LogRecord) -> Entry:
        message, folder = record.getMessage(), self._setup.folder
        error = record.exc_info[1] if record.exc_info else None
        harvest = (
            getattr(record, "harvest", None)
            or log_context.current_harvest()
            or getattr(error, "about_harvest", None)
            or (log_context.harvest_named_in(Path(folder), message) if folder else None)
        )
        trace = "".join(traceback.format_exception(error)).rstrip() if error else ""
        return Entry(
            time=record.created,
            level="error" if record.levelno >= logging.ERROR else record.levelname.lower(),
            service=self._setup.service,
            process=self._process,
            logger=record.name,
            line_number=record.lineno,
            harvest=harvest,
            message=_shortened(without_secrets(message).strip(), MAX_MESSAGE),
            cause=without_secrets(f"{type(error).__name__}: {error}")[:MAX_MESSAGE] if error else "",
            traceback=_shortened(without_secrets(trace), MAX_TRACEBACK),
        )

    def _write(self, entry: Entry) -> None:
        setup = self._setup
        if setup.level == "error" and entry.level != "error":
            return
        line = (as_json if setup.format == "json" else as_text)(entry).encode()
        if not (setup.file and append_line(Path(setup.file), line, setup.file_size, setup.old_files)):
            # Unbuffered, so that a full disk leaves nothing behind to fail again.
            with suppress(OSError):
                os.write(2, line)

    def _keep(self, entry: Entry, count: int) -> None:
        if self._setup.folder:
            at = datetime.fromtimestamp(entry.time, UTC)
            warning = RecentWarning(
                first_at=at,
                last_at=at,
                count=count,
                is_error=entry.level == "error",
                message=printable(f"{entry.message} {entry.cause}".strip()),
                harvest=entry.harvest,
            )
            kind = f"{entry.logger[-60:]}:{entry.line_number}"
            keep_warning(Path(self._setup.folder), key_of(entry), kind, warning)


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"
