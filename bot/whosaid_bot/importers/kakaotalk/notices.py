"""The text that KakaoTalk generates in an export: placeholders, notices and placeholder names."""

import re
from collections.abc import Collection, Iterable, Iterator

from whosaid_bot.importers import skip_reasons
from whosaid_bot.importers.dates import DateParser
from whosaid_bot.importers.reader import ReadOptions, ReadResult, Remark
from whosaid_bot.importers.transcript import SkipRules, TranscriptEntry, convert_entries

_MEDIA = (
    r"사진(?: \d+장)?|동영상|이모티콘|음성 ?메시지|(?:사진|동영상|음성 ?메시지) 읽지 않음|"
    r"(?:\d+ )?photos?|videos?|emoticons?|voice note|写真(?: ?\d+枚)?|動画|スタンプ|ボイスメッセージ"
)
_PLACEHOLDER = re.compile(
    rf"(?:{_MEDIA})|<(?:{_MEDIA})>|\((?:{_MEDIA})\)"
    r"|(?:파일|file|ファイル): ?.+\.\w+(?: \([^()]+\))?|(?:지도|연락처|샵검색): .+|톡게시판 '(?s:.+)"
    r"|(?:그룹 ?)?(?:보이스톡|페이스톡|라이브톡|voice call|video call)"
    r" ?(?:[\d:]+|해요\.?|취소|부재중|응답 ?없음|종료)"
    r"|(?:[0-9a-f]{64}\.\w++\s*+)+"
    r"|[\d,]+원을 (?:보냈어요|받았어요|받으세요)\.(?s:.*)|선물과 메시지를 보냈습니다\.(?s:.*)"
    r"|카카오톡 프로필|송금봉투(?:가 도착했|를 받았)어요[.!]?",
    re.IGNORECASE,
)
_EMOTICON_BEFORE_TEXT = re.compile(
    r"^(?:(?:이모티콘|emoticons?)\n|\((?:이모티콘|emoticons?)\))\s*(?=\S)", re.IGNORECASE
)
DELETION_NOTICE = re.compile(
    r"삭제된 메시지입니다\.?|메시지가 삭제되었습니다\.?|(?:채팅방 )?관리자가 메시지를 가렸습니다\.?"
    r"|This message was deleted\.|Th(?:e|is) message has been (?:deleted|hidden by the chatroom managers?)\.",
    re.IGNORECASE,
)
# Poll and calendar notices appear under the member's name. Only the complete sentence matches.
_POLL_OR_CALENDAR_NOTICE = re.compile(
    r"\[.{1,200}\] ?(?:투표|일정|할 ?일|공지)"
    r"(?:[이가] (?:등록|생성|공유|수정|변경|취소|삭제|종료|마감)되었"
    r"|[을를] (?:등록|공유|수정|변경|취소|삭제)했)습니다\.?"
    r"|\[.{1,200}\] ?(?:투표|일정)[이가]? (?:곧 (?:시작|종료|마감)됩"
    r"|(?:시작 |종료 |마감 )?\d+(?:분|시간|일) 전입)니다\.?"
    r"|(?:투표|일정)[이가] (?:등록|공유|종료)되었습니다\.?"
)
NOTICE = re.compile(
    rf"{DELETION_NOTICE.pattern}"
    r"|.+님[이을] (?:들어왔|나갔|내보냈|초대했|초대하였|부?방장이 되었|부방장에서 해제되었)습니다\."
    r"(?:운영정책.*|.*유의.*)?"
    r"|방장이 .+변경되었습니다\.|운영정책을 위반한 메시지로 .+|불법촬영물.* 식별 .+|타인, 기관 등의 사칭에 유의.+"
    r"|.{1,60} (?:joined|left) th(?:is|e) chatroom\.|.{1,60} has been (?:removed from this chatroom|assigned as .+)\.",
    re.IGNORECASE,
)
_SHORT_NOTICE = re.compile(r"(.{1,60}?) (?:left|invited .+)\.")
_NON_NAME_WORDS = {"I", "He", "She", "We", "They", "You", "Everyone", "Nobody", "Nothing", "None", "One", "Just"}
_SKIP_RULES = SkipRules(
    bots=frozenset({"오픈채팅봇", "방장봇", "Open Chat Bot", "OpenChat Bot"}),
    deleted_accounts=frozenset({"(알 수 없음)", "(알수없음)", "(Unknown)"}),
    placeholder=_PLACEHOLDER,
)
_EXPORTING_USER_NAMES = {"회원님", "you", "You"}


def is_notice(line: str, authors: Collection[str] = ()) -> bool:
    """Return whether `line`, which has no author prefix, is a system notice. `authors` are the names seen so far."""
    short_notice = _SHORT_NOTICE.fullmatch(line)
    has_member_name = short_notice is not None and (short_notice[1] in authors or _is_plausible_name(short_notice[1]))
    return has_member_name or bool(NOTICE.fullmatch(line))


def _is_plausible_name(words: str) -> bool:
    """Return whether `words` could be a name, unlike the subjects of "Only two left." and "He left."."""
    return words not in _NON_NAME_WORDS and not any(word[:1].islower() for word in words.split(" ")[1:])


def convert_kakaotalk_entries(
    entries: Iterable[TranscriptEntry], date_parser: DateParser, options: ReadOptions
) -> Iterator[ReadResult]:
    """Yield each entry's message, or the reason to skip it."""
    placeholder_names: set[str] = set()

    def normalize_entries() -> Iterator[TranscriptEntry]:
        for entry in entries:
            if entry.name in _EXPORTING_USER_NAMES and options.you:
                entry.name = options.you
            elif entry.name in _EXPORTING_USER_NAMES:
                placeholder_names.add(entry.name)
            entry.lines = [_EMOTICON_BEFORE_TEXT.sub("", entry.text)]
            yield entry

    yield from convert_entries(normalize_entries(), date_parser, _get_skip_reason)
    for name in sorted(placeholder_names):
        yield Remark(
            f'"{name}" is whoever saved this file, and counts as one writer in all files. To use their name, run '
            f"`whosaid forget {name}` and import the file with --you NAME."
        )


def _get_skip_reason(entry: TranscriptEntry) -> str | None:
    is_system = DELETION_NOTICE.fullmatch(entry.text) or _POLL_OR_CALENDAR_NOTICE.fullmatch(entry.text)
    return skip_reasons.SYSTEM if is_system else _SKIP_RULES.get_skip_reason(entry)
