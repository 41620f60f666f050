"""A replica in an S3 bucket. Its keys are a disk replica's paths, so a download of it can be promoted."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any
from uuid import UUID

from digital_asset_store.attic import check_key, is_key
from digital_asset_store.replicas import Source
from digital_asset_store.replicas.labels import LABEL, decode_label, encode_label
from digital_asset_store.replicas.reading import check_copy_name, measure
from digital_asset_store.s3 import Bucket, S3Options
from digital_asset_store.settings import read_options
from harvestry_common.errors import BadSetting, Conflict, Forbidden, NotFound, Unavailable
from wsdl.asset_store import Purged, StoredFile
from wsdl.auditing import SetAside
from wsdl.replica_store import Listed
from wsdl.replicating import Label, Standing


class S3Replica:
    holds_bytes = True

    def __init__(self, name: str, options: Mapping[str, Any], store: Path) -> None:
        given = read_options(S3Options, f"replicas.{name}", options)
        authority = given.authority and store / given.authority
        self.name, self._bucket = name, Bucket(given.model_copy(update={"authority": authority}))

    def label(self) -> Label | None:
        with self._minding_access():
            try:
                return decode_label(b"".join(self._bucket.blocks(LABEL)), self._bucket.address(LABEL))
            except NotFound:
                return None

    def set_label(self, label: Label) -> None:
        with self._minding_access():
            self._bucket.put_bytes(LABEL, encode_label(label))

    def put(self, result: UUID, file: StoredFile, source: Source) -> None:
        key = _key(result, file.name)
        with self._minding_access():
            self._require_wanted(result)
            if (found := self.examine(result, file.name)) == file:
                return
            if found:
                # It keeps its place until a good one replaces it.
                self._copy_to_attic(result, found)
            self._bucket.put(key, source(0), file.size, file.sha256)
            try:
                # Asked again: a purge marks first, and so either finds this object or is found here.
                self._require_wanted(result)
            except Purged:
                self.remove(result, file.name)
                raise

    def read(self, result: UUID, name: str, offset: int = 0, length: int | None = None) -> Iterator[bytes]:
        blocks = self._blocks(_key(result, name), offset, length)
        return chain(list(islice(blocks, 1)), blocks)

    def _blocks(self, key: str, offset: int, length: int | None) -> Iterator[bytes]:
        with self._minding_access():
            try:
                yield from self._bucket.blocks(key, offset, length)
            except NotFound:
                self._require_label()
                raise

    def examine(self, result: UUID, name: str, rate: int = 0) -> StoredFile | None:
        try:
            return measure(name, self.read(result, name), rate)
        except NotFound:
            return None

    def _copy_to_attic(self, result: UUID, found: StoredFile) -> None:
        """Through this machine, as S3's own copy stops at 5 GB."""
        under = f"attic/{result}/"
        for key in self._bucket.keys(under):
            if (
                key.endswith(f"/{found.name}")
                and (it := self._bucket.find(key))
                and it.sha256 == found.sha256
            ):
                return
        place = f"{under}{datetime.now(UTC):%Y%m%dT%H%M%S.%f}/{found.name}"
        self._bucket.put(place, self.read(result, found.name), found.size, found.sha256)

    def attic(self, after: str) -> Iterator[SetAside]:
        with self._minding_access():
            self._require_label()
            for path, size in self._bucket.sizes("attic/"):
                if (key := path.removeprefix("attic/")) > after and is_key(key):
                    yield SetAside(key, size)

    def discard(self, key: str) -> None:
        check_key(key)
        with self._minding_access():
            self._bucket.delete(f"attic/{key}")

    def files(self, result: UUID) -> dict[str, int]:
        under = f"results/{result}/"
        with self._minding_access():
            sizes = {key.removeprefix(under): size for key, size in self._bucket.sizes(under)}
            if not sizes:
                self._require_label()
        return sizes

    def results(self) -> Iterator[Listed]:
        standings: dict[UUID, Standing] = {}
        with self._minding_access():
            self._require_label()
            for key, size in self._bucket.sizes("results/"):
                name = key.split("/")[1]
                try:
                    result = UUID(name.removesuffix(".purged"))
                except ValueError:
                    continue
                if name.endswith(".purged"):
                    standings[result] = Standing.LENT if size else Standing.GONE
                standings.setdefault(result, Standing.KEPT)
        return (Listed(*each) for each in standings.items())

    def mark(self, result: UUID, standing: Standing) -> None:
        with self._minding_access():
            if standing is not Standing.KEPT:
                self._bucket.put_bytes(_marker(result), b"lent\n" if standing is Standing.LENT else b"")
            elif self._bucket.find(_marker(result)):
                self._bucket.delete(_marker(result))
            if standing is Standing.GONE:
                for key in list(self._bucket.keys(f"attic/{result}/")):
                    self._bucket.delete(key)

    def remove(self, result: UUID, name: str) -> None:
        with self._minding_access():
            for key in list(self._bucket.keys(f"attic/{result}/")):
                if key.endswith(f"/{name}"):
                    self._bucket.delete(key)
            self._bucket.delete(_key(result, name))

    def _require_wanted(self, result: UUID) -> None:
        if (marker := self._bucket.find(_marker(result))) and not marker.size:
            raise Purged(f"The result {result} was purged, so the replica takes none of its files.")

    def _require_label(self) -> None:
        if not self._bucket.find(LABEL):
            raise Unavailable(f"The replica {self.name} has no {self._bucket.address(LABEL)}.")

    @contextmanager
    def _minding_access(self) -> Iterator[None]:
        """Wrong keys or a missing bucket say nothing about any one file."""
        try:
            yield
        except (BadSetting, Forbidden, Conflict) as error:
            raise Unavailable(str(error)) from None


def _key(result: UUID, name: str) -> str:
    check_copy_name(name)
    return f"results/{result}/{name}"


def _marker(result: UUID) -> str:
    return f"results/{result}.purged"
