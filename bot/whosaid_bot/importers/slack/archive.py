"""The files of a Slack export, in a directory or read directly from a zip."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from unicodedata import normalize

from whosaid_bot.errors import WhosaidError

MAX_ENTRY_COUNT = 500_000
MAX_COMPRESSION_RATIO = 200
"""The limit on the uncompressed size of a zip's JSON, relative to the zip's size. Slack's ratio is a few tens."""

_RATIO_EXEMPT_SIZE = 32 * 2**20
_ORGANISATION_USERS = "org_users.json"
"""The user list at the root of an export whose workspaces are under teams/."""
_USER_LIST_FILENAMES = ("users.json", _ORGANISATION_USERS)
_METADATA_FILENAMES = frozenset({*_USER_LIST_FILENAMES, "channels.json", "groups.json", "dms.json", "mpims.json"})
_MESSAGE_TIMESTAMP = re.compile(rb'"ts"\s*:\s*"\d+\.\d+"')
_SNIFF_SIZE = 65_536
_DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.json", re.IGNORECASE)
_UTF8_NAME_FLAG = 0x800
_ENCRYPTED_FLAG = 0x1

ArchivePath = Path | zipfile.Path


class WorkspaceArchive(NamedTuple):
    """One workspace's JSON files."""

    metadata_files: dict[str, ArchivePath]
    """The files at the workspace root, such as users.json, by lower-case filename."""
    day_files: list[tuple[str, ArchivePath]]
    """A `(channel directory name, path)` pair for each day's file."""
    is_single_channel: bool = False
    """Whether the user specified one channel's directory instead of the whole export."""

    @property
    def has_user_list(self) -> bool:
        return any(name in self.metadata_files for name in _USER_LIST_FILENAMES)


def is_export_directory(directory: Path) -> bool:
    """Return whether the directory is an export, or one channel of an export."""
    return _is_export_root(directory) or (
        any(_DAY_FILE.fullmatch(file.name) for file in directory.iterdir()) and _is_export_root(directory / "..")
    )


def get_directory_size(directory: Path) -> int:
    """Return the total size in bytes of the JSON files under `directory`."""
    return sum(file.stat().st_size for file in _find_json_files(directory))


@contextmanager
def open_archives(path: Path) -> Iterator[list[WorkspaceArchive]]:
    """Yield each workspace's files. An organisation's export holds several. Nothing is unpacked to disk."""
    if path.is_dir():
        yield _open_directory(path.resolve())
        return
    try:
        with zipfile.ZipFile(path) as zip_file:
            yield _open_zip(path, zip_file)
    except zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, UnicodeDecodeError:
        raise WhosaidError(f"{path} is a damaged or unusual zip. Download it again, or unpack it first.") from None


def _is_export_root(directory: Path) -> bool:
    names = {file.name.lower() for file in directory.iterdir()}
    # Discord channels may be called "users" and "channels" too, so the lists alone prove nothing.
    if "channels.json" in names and not names.isdisjoint(_USER_LIST_FILENAMES):
        return any(_DAY_FILE.fullmatch(file.name) for file in _find_json_files(directory))
    day_files = (file for file in directory.glob("*/*") if _DAY_FILE.fullmatch(file.name))
    if not any(map(_has_slack_messages, day_files)):
        return False
    # Without any list it may be a directory of assorted exports, which has to be searched instead.
    return not names.isdisjoint(_METADATA_FILENAMES) or (
        not any(name.endswith(".json") for name in names)
        and all(_DAY_FILE.fullmatch(file.name) for file in directory.glob("[!.]*/[!.]*"))
    )


def _has_slack_messages(file: Path) -> bool:
    with file.open("rb") as stream:
        return _MESSAGE_TIMESTAMP.search(stream.read(_SNIFF_SIZE)) is not None


def _find_json_files(directory: Path) -> Iterator[Path]:
    return filter(Path.is_file, directory.rglob("*.[jJ][sS][oO][nN]"))


def _open_directory(directory: Path) -> list[WorkspaceArchive]:
    is_single_channel = not _is_export_root(directory)
    root = directory.parent if is_single_channel else directory
    files = [*root.iterdir(), *_find_json_files(directory)]
    files_by_path = {PurePosixPath(normalize("NFC", file.relative_to(root).as_posix())): file for file in files}
    return [archive._replace(is_single_channel=is_single_channel) for archive in _group_by_workspace(files_by_path)]


def _open_zip(path: Path, zip_file: zipfile.ZipFile) -> list[WorkspaceArchive]:
    if len(zip_file.infolist()) > MAX_ENTRY_COUNT:
        raise WhosaidError(f"{path} has over {MAX_ENTRY_COUNT:,} files. Export a shorter range of dates.")
    entries = [entry for entry in zip_file.infolist() if entry.filename.lower().endswith(".json")]
    archives = _group_by_workspace(
        {_decode_entry_path(entry): zipfile.Path(zip_file, entry.filename) for entry in entries}
    )
    if not any(archive.day_files for archive in archives):
        raise WhosaidError(
            f"{path} has no channel's messages, so it is not a Slack export. Unpack it, and import its files."
        )
    if sum(entry.file_size for entry in entries) > max(_RATIO_EXEMPT_SIZE, MAX_COMPRESSION_RATIO * path.stat().st_size):
        raise WhosaidError(
            f"{path} unpacks to over {MAX_COMPRESSION_RATIO} times its size. If you trust it, unpack it first."
        )
    if any(entry.flag_bits & _ENCRYPTED_FLAG for entry in entries):
        raise WhosaidError(f"{path} has a password. Unpack it, and import the folder.")
    return archives


def _group_by_workspace(files: Mapping[PurePosixPath, ArchivePath]) -> list[WorkspaceArchive]:
    """Return an archive for each directory with a user list, at any depth, or else for each parent of channels."""
    names = sorted(files)
    roots = [name.parent for name in names if name.name.lower() in _USER_LIST_FILENAMES]
    roots = roots or [name.parent.parent for name in names if _DAY_FILE.fullmatch(name.name)]
    archives = {root: WorkspaceArchive({}, []) for root in dict.fromkeys(roots)}
    for name in names:
        if not _DAY_FILE.fullmatch(name.name):
            if name.parent in archives:
                archives[name.parent].metadata_files[name.name.lower()] = files[name]
        elif name.parent.name and name.parent.parent in archives:
            archives[name.parent.parent].day_files.append((name.parent.name, files[name]))
    for root, archive in archives.items():
        if organisation_users := files.get(root.parent.parent / _ORGANISATION_USERS):
            archive.metadata_files.setdefault(_ORGANISATION_USERS, organisation_users)
    return list(archives.values())


def _decode_entry_path(entry: zipfile.ZipInfo) -> PurePosixPath:
    """Return an entry's path. Slack writes UTF-8 without saying so, which zipfile reads as code page 437."""
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAME_FLAG:
        name = name.encode("cp437", "replace").decode(errors="replace")
    return PurePosixPath(normalize("NFC", name).replace("\\", "/"))
