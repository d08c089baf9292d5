"""Finding a data set: the folder that the user named, else the cache, else a download."""

import shutil
import sys
import tarfile
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from platformdirs import user_cache_path

from rcov.errors import InputError, notice

CONNECT_SECONDS = 5


class Address(NamedTuple):
    """An archive, known by its checksum or, if its bytes are not stable, by its pixels."""

    url: str
    checksum: str | None = None
    fingerprint: str | None = None


def github_mirror(repository: str, commit: str, fingerprint: str) -> Address:
    url = f"https://github.com/{repository}/archive/{commit}.tar.gz"
    return Address(url, fingerprint=fingerprint)


@dataclass(frozen=True)
class Source:
    name: str
    folders: tuple[str, ...]  # what its folder may be called
    marker: str  # a pattern that matches inside that folder
    addresses: tuple[Address, ...]  # tried in order; one that cannot be checked is only named
    fingerprint_of: Callable[[Path], str] = str  # of the pixels in the set's folder

    def find(self, data: Path | None) -> Path:
        """The set's folder. `data` is that folder or the one above it."""
        if data is not None:
            if not data.is_dir():
                raise InputError(f"{data}: no such folder")
            if found := self._inside(data):
                return found
            raise InputError(
                f"{data}: holds no {self.name} data: expected {self.marker} "
                f"there or in {self.folders[0]}/"
            )
        cache = user_cache_path("rcov") / "data" / self.folders[0]
        cache.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(cache.with_suffix(".lock")):
            if not cache.exists():
                self._download(cache)
        return self.find(cache)

    def _inside(self, data: Path) -> Path | None:
        places = (*(data / folder for folder in self.folders), data)
        return next((place for place in places if any(place.glob(self.marker))), None)

    def _download(self, target: Path) -> None:
        failures = []
        for address in self.addresses:
            if address.checksum or address.fingerprint:
                try:
                    return self._fetch(address, target)
                except (OSError, ValueError, EOFError, tarfile.TarError) as error:
                    failures.append(f"{type(error).__name__}: {str(error)[:80]}")
                    if address is not self.addresses[-1]:
                        notice(f"{address.url} failed ({failures[-1]}); trying the next source")
        cause = f", and the download failed ({failures[-1]})" if failures else ""
        raise InputError(
            f"no {self.name} data{cause}. Get {' or '.join(each.url for each in self.addresses)}, "
            "unpack it, and name its folder with DATA= or --data"
        )

    def _fetch(self, address: Address, target: Path) -> None:
        import pooch

        with tempfile.TemporaryDirectory(dir=target.parent) as work:
            archive, unpacked = Path(work) / "archive", Path(work) / "unpacked"
            # A mirror does not say how long it is, and pooch's bar needs to know.
            shown = sys.stderr.isatty() and bool(address.checksum)
            notice(f"downloading {self.name} from {address.url}")
            fetch = pooch.HTTPDownloader(shown, timeout=(CONNECT_SECONDS, 60))
            fetch(address.url, str(archive), None)
            if address.checksum:
                pooch.hashes.hash_matches(str(archive), address.checksum, strict=True)
            with tarfile.open(archive) as tar:
                tar.extractall(unpacked, filter=_without_links)
            places = filter(None, map(self._inside, (unpacked, *unpacked.glob("*/"))))
            if not (found := next(places, None)):
                raise ValueError(f"the archive holds no {self.marker}")
            if address.fingerprint and self.fingerprint_of(found) != address.fingerprint:
                raise ValueError("its pixels are not those of the data set")
            shutil.move(found, target)


def _without_links(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    """Skip links, which INRIA has and no reader needs. Refuse paths that leave the folder."""
    return None if member.issym() or member.islnk() else tarfile.data_filter(member, folder)
