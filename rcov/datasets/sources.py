"""Finding a data set: the folder that the user named, else the cache, else a download."""

import shutil
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from rcov.errors import InputError

CONNECT_SECONDS = 5


@dataclass(frozen=True)
class Source:
    name: str
    folders: tuple[str, ...]  # what its folder may be called
    marker: str  # a pattern that matches inside that folder
    url: str
    checksum: str | None  # without one, it is never downloaded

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
        import pooch

        advice = f"Get {self.url}, unpack it, and name its folder with DATA= or --data"
        if self.checksum is None:
            raise InputError(f"no {self.name} data. {advice}")
        with tempfile.TemporaryDirectory(dir=target.parent) as work:
            unpacked = Path(work) / "unpacked"
            try:
                downloader = pooch.HTTPDownloader(
                    sys.stderr.isatty(), timeout=(CONNECT_SECONDS, 60)
                )
                archive = pooch.retrieve(self.url, self.checksum, "archive", work, None, downloader)
                with tarfile.open(archive) as tar:
                    tar.extractall(unpacked, filter=_without_links)
            except (OSError, ValueError, tarfile.TarError) as error:
                cause = f"{type(error).__name__}: {str(error)[:80]}"
                raise InputError(
                    f"no {self.name} data, and the download failed ({cause}). {advice}"
                ) from error
            shutil.move(unpacked, target)


def _without_links(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    """Skip links, which INRIA has and no reader needs. Refuse paths that leave the folder."""
    return None if member.issym() or member.islnk() else tarfile.data_filter(member, folder)
