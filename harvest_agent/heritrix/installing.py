"""Fetching Heritrix's distribution, and unpacking it so that a failure leaves what was there."""

import json
import re
import shutil
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from zlib import error as ZlibError

import requests
from urllib3.exceptions import HTTPError

from harvest_agent.heritrix.program import environments_home, find_java, usual_home, version_in
from harvestry_common.errors import ChecksumMismatch, Conflict, Invalid, Malformed, TooLarge, Unavailable
from harvestry_common.files import BLOCK, make_folder, sha256_of
from harvestry_common.leavings import scratch_folder

TESTED = "3.13.0"
CHECKSUMS = {TESTED: "512ffc5123b20d632104bbf8665ea55f86a49075edb40b3a7e228ec657711b84"}
MOST_BYTES, MOST_FILES = 10**9, 10_000

_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy"
_RECEIPT = "harvestry-sha256.txt"
_CONTENTS = "harvestry-contents.json"
_MAVEN_SECONDS = 1800
_BY_FILE = "download heritrix-VERSION-dist.tar.gz yourself, and give it with --from"


@dataclass(frozen=True)
class Installed:
    home: Path
    version: str
    sha256: str
    is_new: bool


def install(version: str = "", into: Path | None = None, source: str = "") -> Installed:
    """With a `source` and no `version`, any version is taken."""
    if version and not re.fullmatch(r"3\.\d{1,3}\.\d{1,3}(-[\w.]{1,30})?", version):
        raise Invalid(f"{version[:50]!r} is no version of Heritrix 3. Give one such as {TESTED}.")
    find_java()
    version = version or ("" if source else TESTED)
    home = into.resolve() if into else usual_home().with_name("heritrix-dist")
    receipt = home / _RECEIPT
    if home.exists() and not receipt.exists() and (home.is_file() or any(home.iterdir())):
        raise Conflict(f"{home} holds something that this command did not put there. Name an empty folder.")
    is_new = bool(source) or version_in(home) != version
    if is_new:
        make_folder(home.parent)
        with scratch_folder(".heritrix-", home.parent) as scratch:
            _replace(home, scratch, version, source)
    if home != environments_home().resolve() and home != usual_home().resolve():
        _link(home)
    return Installed(home, version_in(home), receipt.read_text().strip(), is_new)


def _replace(home: Path, scratch: Path, version: str, source: str) -> None:
    archive = _fetch(source, scratch) if source else _from_maven(version, scratch)
    digest, unpacked = sha256_of(archive), scratch / "new"
    _unpack(archive, unpacked)
    found = version_in(unpacked)
    if not found or found != (version or found):
        holds = f"Heritrix {found}, not {version}" if found else "no Heritrix"
        raise Malformed(f"{archive.name} holds {holds}. Give the file heritrix-VERSION-dist.tar.gz.")
    if CHECKSUMS.get(found, digest) != digest:
        raise ChecksumMismatch(
            f"{archive.name} is not Heritrix {found} as published: its SHA-256 is {digest}, not "
            f"{CHECKSUMS[found]}. Nothing was installed. Fetch it again, or from another mirror."
        )
    (unpacked / _RECEIPT).write_text(f"{digest}\n")
    listed = {str(path.relative_to(unpacked)): sha256_of(path) for path in _files_in(unpacked)}
    (unpacked / _CONTENTS).write_text(json.dumps(listed))
    if not (home / _RECEIPT).exists():
        unpacked.rename(home)
        return
    _carry_over(home, unpacked)
    # Outside the scratch folder, so that an interruption deletes nothing.
    old = home.rename(scratch.with_name(f"{scratch.name}-old"))
    try:
        unpacked.rename(home)
    except BaseException:
        old.rename(home)
        raise
    # An operator who runs this copy by itself has jobs in it.
    if (old / "jobs").exists() or (old / "jobs").is_symlink():
        shutil.rmtree(home / "jobs", ignore_errors=True)
        (old / "jobs").rename(home / "jobs")
    shutil.rmtree(old)


def _files_in(home: Path) -> list[Path]:
    tops = [each for each in home.iterdir() if each.name not in ("jobs", _RECEIPT, _CONTENTS)]
    return [path for top in tops for path in (top, *top.rglob("*")) if path.is_file()]


def _carry_over(home: Path, unpacked: Path) -> None:
    """The files that the operator added, such as jars, or changed."""
    contents = home / _CONTENTS
    listed = json.loads(contents.read_text()) if contents.exists() else None
    for path in _files_in(home):
        name = str(path.relative_to(home))
        if name == "adhoc.keystore" if listed is None else listed.get(name) != sha256_of(path):
            (unpacked / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, unpacked / name)


def _link(home: Path) -> None:
    link = usual_home()
    make_folder(link.parent)
    if link.exists() and not link.is_symlink():
        raise Conflict(f"Heritrix is in {home}, but {link} would be found first. Remove that, and try again.")
    link.unlink(missing_ok=True)
    link.symlink_to(home)


def _from_maven(version: str, scratch: Path) -> Path:
    if not (mvn := shutil.which("mvn")):
        raise Unavailable(
            f"Maven fetches Heritrix, and is missing. Install it (Debian's maven), or {_BY_FILE}."
        )
    artifact = f"-Dartifact=org.archive.heritrix:heritrix:{version}:tar.gz:dist"
    command = [mvn, "--batch-mode", "--quiet", _COPY, artifact, "-DoutputDirectory=."]
    try:
        done = subprocess.run(
            command, cwd=scratch, capture_output=True, errors="replace", timeout=_MAVEN_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"Maven did not finish in half an hour. Check its mirror, or {_BY_FILE}.") from None
    if done.returncode or not (archive := next(scratch.glob("*.tar.gz"), None)):
        said = re.search(r"ERROR\S* (.{1,600})", done.stdout + done.stderr)
        raise Unavailable(
            f"Maven could not fetch Heritrix {version}. Check the version and Maven's mirror, or {_BY_FILE}."
            + (f" Maven said: {said[1]}" if said else "")
        )
    return archive


def _fetch(source: str, scratch: Path) -> Path:
    if not source.lower().startswith(("http://", "https://")):
        return Path(source)
    path = scratch / "download.tar.gz"
    try:
        with requests.get(source, stream=True, timeout=60) as reply, path.open("wb") as file:
            if not reply.ok:
                raise Unavailable(f"The server answered HTTP {reply.status_code}. Check the address.")
            # As sent: some servers call a .gz file's own compression an encoding.
            while block := reply.raw.read(BLOCK):
                if file.write(block) and file.tell() > MOST_BYTES:
                    raise TooLarge("The download is over 1 GB, so it is not Heritrix. Check the address.")
    except (requests.RequestException, HTTPError) as error:
        raise Unavailable(f"The download failed ({type(error).__name__}). Check the address.") from None
    return path


def _unpack(archive: Path, into: Path) -> None:
    """Plain files alone, each under the archive's one folder."""
    total = 0
    try:
        with tarfile.open(archive) as tar:
            for count, member in enumerate(tar):
                name = PurePosixPath(member.name)
                if name.is_absolute() or ".." in name.parts or not (member.isfile() or member.isdir()):
                    raise Malformed(
                        f"{archive.name} is not Heritrix's distribution: {member.name[:100]!r} is a link, or "
                        "lies outside its folder. Nothing was installed."
                    )
                if (total := total + member.size) > MOST_BYTES or count > MOST_FILES:
                    raise TooLarge(f"{archive.name} holds far more than Heritrix does. Check the file.")
                if len(name.parts) > 1 and (content := tar.extractfile(member)):
                    path = into.joinpath(*name.parts[1:])
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with path.open("wb") as file:
                        shutil.copyfileobj(content, file)
                    path.chmod(0o755 if member.mode & 0o100 else 0o644)
    except (tarfile.TarError, EOFError, ZlibError):
        raise Malformed(
            f"{archive.name} is not a whole tar.gz file. Give heritrix-VERSION-dist.tar.gz, not the zip."
        ) from None
