"""Mapping of a table's columns to roles, by known header names or by `--columns`."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, get_args
from unicodedata import normalize

from whosaid_bot.errors import WhosaidError
from whosaid_bot.importers.text_file import MalformedFileError

ColumnRole = Literal["author", "text", "date", "time", "channel"]
Columns = Mapping[ColumnRole, int]
"""The zero-based column index of each role. The author and the text are always present."""

_ROLES: tuple[ColumnRole, ...] = get_args(ColumnRole)
_MAX_LISTED_COLUMN_COUNT = 20
_MAX_LISTED_NAME_LENGTH = 30
_COLUMNS_HINT = "--columns author=NAME,text=NAME[,date=NAME]"

# For each role, groups of names in descending priority. Two columns from one group are ambiguous.
_KNOWN_NAMES: dict[ColumnRole, tuple[str, ...]] = {
    "author": (
        "author authorname",
        "user username sender sendername speaker speakername writer from poster postedby member membername "
        "発言者 発言者名 投稿者 投稿者名 送信者 送信者名 話者 話者名 発話者 ユーザー ユーザ ユーザー名 ユーザ名 "
        "著者 作者 作成者 差出人 メンバー 書き手 작성자 보낸사람 보낸이 발신자 발화자 화자 사용자 사용자명 "
        "사용자이름 작성자명 송신자 유저 유저명 글쓴이 저자 멤버",
        "name displayname nickname nick screenname handle person who "
        "名前 なまえ 氏名 お名前 表示名 ニックネーム 이름 성명 닉네임 별명 대화명",
        "authorid userid senderid speakerid ユーザーid 投稿者id 사용자id 아이디",
    ),
    "text": (
        "text messagetext",
        "message messages content contents body msg utterance messagecontent messagebody "
        "本文 メッセージ テキスト 内容 発言 発言内容 発話 発話内容 投稿内容 投稿本文 メッセージ内容 メッセージ本文 "
        "내용 메시지 메세지 텍스트 본문 대화내용 메시지내용 채팅내용 발화",
        "comment post chat tweet sentence dialogue コメント 投稿 文章 トーク セリフ 台詞 대사 댓글 대화 채팅 글 문장",
    ),
    "date": (
        "timestamp datetime タイムスタンプ 日時 投稿日時 送信日時 発言日時 作成日時 일시 작성일시 날짜시간 타임스탬프",
        "date sentat createdat postedat sent created when ts 日付 年月日 投稿日 送信日 날짜 일자 작성일 보낸날짜",
    ),
    "time": ("time 時刻 時間 投稿時刻 送信時刻 시간 시각 작성시간 보낸시간",),
    "channel": ("channel channelid チャンネル 채널",),
}
_KNOWN_NAME_GROUPS = {role: [frozenset(names.split()) for names in groups] for role, groups in _KNOWN_NAMES.items()}


def fold_column_name(name: str) -> str:
    """Return a column's name without what people vary: case, width, spaces and punctuation.

    >>> fold_column_name(' "Ａuthor_ID" ')
    'authorid'
    """
    return re.sub(r"[\W_]", "", normalize("NFKC", name)).lower() or name.strip()


def find_columns(header: Sequence[str], columns_option: str | None) -> Columns | None:
    """Return the columns if `header` has an author and a text, else None. `columns_option` is `--columns`."""
    names = [fold_column_name(cell) for cell in header]
    names_by_role = {role: fold_column_name(name) for role, name in _parse_columns_option(columns_option).items()}
    if not set(names_by_role.values()) <= set(names):
        return None
    candidates = {
        role: [index for index, name in enumerate(names) if name == names_by_role[role]] for role in names_by_role
    }
    unassigned_names = {index: name for index, name in enumerate(names) if name not in names_by_role.values()}
    # An option that names both disables detection of the other roles, which lets the user ignore unparsable dates.
    if not {"author", "text"} <= names_by_role.keys():
        candidates = {role: _find_role_indexes(role, unassigned_names) for role in _ROLES} | candidates
    if not (candidates["author"] and candidates["text"]):
        return None
    for role in ("author", "text"):
        if len(indexes := candidates[role]) > 1:
            candidate_list = " or ".join(f'"{header[index].strip()}"' for index in indexes)
            raise MalformedFileError(
                f"the {role} could be in the column {candidate_list}. Choose with --columns {role}=NAME."
            )
    return {role: indexes[0] for role, indexes in candidates.items() if indexes}


def find_date_columns(header: Sequence[str]) -> Columns:
    """Return the indexes of the date and time columns, for those that `header` has under a known name."""
    names = dict(enumerate(map(fold_column_name, header)))
    roles: tuple[ColumnRole, ...] = ("date", "time")
    return {role: indexes[0] for role in roles if (indexes := _find_role_indexes(role, names))}


def has_known_names(header: Sequence[str]) -> bool:
    """Return whether `header` has a known name for both the author and the text."""
    names = dict(enumerate(map(fold_column_name, header)))
    return bool(_find_role_indexes("author", names) and _find_role_indexes("text", names))


def is_known_name(name: str) -> bool:
    """Return whether the folded `name` is a known name for any role."""
    return any(_find_role_indexes(role, {0: name}) for role in _ROLES)


def parse_column_numbers(columns_option: str | None) -> Columns | None:
    """Return the columns if `--columns` gives positions, as `author=2,text=3` or `date,author,text`, else None."""
    names_by_role = _parse_columns_option(columns_option)
    if not {"author", "text"} <= names_by_role.keys():
        return None
    if all(name.isdecimal() and 0 < len(name.lstrip("0")) < 6 for name in names_by_role.values()):
        return {role: int(number) - 1 for role, number in names_by_role.items()}
    return _parse_positional_roles(columns_option or "")


def make_missing_columns_error(header: Sequence[str], columns_option: str | None) -> MalformedFileError:
    """Return the error for a header that doesn't name the columns, listing those that it has."""
    # A long cell is more likely message text than a column name.
    quoted_names = [
        f'"{cell}"' if len(cell) <= _MAX_LISTED_NAME_LENGTH else "…"
        for cell in map(str.strip, header[:_MAX_LISTED_COLUMN_COUNT])
    ]
    requirement = (
        f"has the columns of --columns {columns_option}" if columns_option else "names an author and a text column"
    )
    return MalformedFileError(
        f"there is no header that {requirement}. The columns found are: {', '.join(quoted_names) or 'none'}. "
        f"Name them with {_COLUMNS_HINT}, or by number if there is no header: --columns author=1,text=2."
    )


def _find_role_indexes(role: ColumnRole, names: Mapping[int, str]) -> list[int]:
    for group in _KNOWN_NAME_GROUPS[role]:
        if indexes := [index for index, name in names.items() if name in group]:
            return indexes
    return []


def _parse_positional_roles(columns_option: str) -> dict[ColumnRole, int] | None:
    items = [item.strip().lower() for item in columns_option.split(",")]
    indexes = {role: items.index(role) for role in _ROLES if role in items}
    return indexes if {"author", "text"} <= indexes.keys() else None


def _parse_columns_option(columns_option: str | None) -> dict[ColumnRole, str]:
    """Return the name that `--columns` gives for each role. Bare names are the author's, the text's and the date's."""
    if not columns_option:
        return {}
    if positional_roles := _parse_positional_roles(columns_option):
        return {role: role for role in positional_roles}
    names_by_role: dict[ColumnRole, str] = {}
    for index, item in enumerate(columns_option.split(",")):
        label, _, name = (part.strip() for part in item.rpartition("="))
        roles = [role for role in _ROLES if role == label.lower()] if label else _ROLES[index : index + 1]
        if not (roles and name) or roles[0] in names_by_role or name in names_by_role.values():
            raise WhosaidError(f"Write {_COLUMNS_HINT}, each once. The other roles are time and channel.")
        names_by_role[roles[0]] = name
    return names_by_role
