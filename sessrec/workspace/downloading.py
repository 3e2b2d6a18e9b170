"""Fetch Wikispeedia from its publisher, and import it."""

import gzip
import http.client
import shutil
import tarfile
import urllib.request
import zlib
from pathlib import Path

from sessrec.data.dataset import Dataset
from sessrec.errors import SessrecError
from sessrec.ingest.formats.scratch import scratch_folder
from sessrec.ingest.limits import check_unpacked_size
from sessrec.progress import Progress, silent
from sessrec.workspace.folders import DATASETS
from sessrec.workspace.importing import import_log

WIKISPEEDIA = "https://snap.stanford.edu/data/wikispeedia/wikispeedia_paths-and-graph.tar.gz"
CREDIT = (
    "Wikispeedia is from Stanford SNAP. If you publish on it, cite West and Leskovec (WWW 2012) "
    "and West, Pineau and Precup (IJCAI 2009)."
)

_FILES = ("paths_finished.tsv", "paths_unfinished.tsv", "categories.tsv")


def download(
    dataset: str, *, name: str | None = None, url: str | None = None, progress: Progress = silent
) -> Dataset:
    """Fetch a public dataset from its publisher, and import it.

    Args:
        dataset: Which one. Only `wikispeedia` can be downloaded.
        name: What to call it in the workspace, if not the same.
        url: A mirror of the publisher's archive.
        progress: Called with the name of each step, the work done in it, and its total.
    """
    if dataset != "wikispeedia":
        raise SessrecError(
            f"Only wikispeedia can be downloaded. Get {dataset} from its publisher, "
            "and import it with --preset."
        )
    name, url = name or dataset, url or WIKISPEEDIA
    DATASETS.vacant(name)
    with scratch_folder() as scratch:
        archive = scratch / "archive"
        try:
            _fetch(url, archive, progress)
            files = _unpack(archive)
        except (
            OSError,
            ValueError,
            EOFError,
            zlib.error,
            tarfile.TarError,
            http.client.HTTPException,
        ) as error:
            cause = str(error).splitlines()[0]
            raise SessrecError(
                f"Cannot download {url} ({cause}). Try again, or fetch and unpack it yourself and "
                "run: sessrec import paths_*.tsv --preset wikispeedia --name NAME"
            ) from error
        return import_log(files, name=name, preset="wikispeedia")


def _fetch(url: str, target: Path, progress: Progress) -> None:
    with urllib.request.urlopen(url, timeout=60) as response, target.open("wb") as file:
        total = int(response.headers.get("Content-Length", 0))
        while block := response.read(2**16):
            file.write(block)
            progress("Downloading", file.tell(), total or file.tell() + 1)
        if file.tell() < total:
            raise EOFError(f"it ended after {file.tell():,} of {total:,} bytes")


def _unpack(archive: Path) -> list[Path]:
    """By their own names alone, so that nothing lands outside the archive's folder."""
    with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as packed:
        for member in packed:
            check_unpacked_size("The archive", archive.stat().st_size, member.offset + member.size)
            name = Path(member.name).name
            if name in _FILES and (content := packed.extractfile(member)):
                with archive.with_name(name).open("wb") as file:
                    shutil.copyfileobj(content, file)
        while stream.read(2**20):  # Its checksum is at the very end, where tarfile never looks.
            check_unpacked_size("The archive", archive.stat().st_size, stream.tell())
    files = sorted(archive.parent.glob("paths_*.tsv"))
    if not files:
        raise ValueError("it holds no paths_*.tsv")
    return files
