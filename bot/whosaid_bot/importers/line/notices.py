"""The text that LINE generates in an export, on phones and PCs: placeholders and notices."""

import re

from whosaid_bot.importers import skip_reasons
from whosaid_bot.importers.transcript import SkipRules, TranscriptEntry

_MEDIA = (
    "スタンプ|写真|画像|動画|ファイル|ボイスメッセージ|連絡先|ギフト|プレゼント|"
    "Stickers?|Photos?|Videos?|Files?|Voice message|Audio|Contact|Gift|"
    "스티커|사진|동영상|파일|음성 ?메시지|연락처|선물|"
    "貼圖|照片|圖片|影片|檔案|語音訊息|聯絡資訊|禮物|贴图|图片|视频|文件|语音[信消]息|"
    "สติกเกอร์|รูป|ภาพ|วิดีโอ|ไฟล์|Stiker|Foto|Vídeo"
)
_LABELS_WITH_DETAILS = (
    "位置情報|アルバム|ノート|投票|投票終了|イベント|日程調整|リンク|LINE [A-Z]+|Location|Albums?|Notes?|Events?|"
    "Poll(?: closed| ended)?|위치 ?정보|앨범|노트|투표(?: ?종료| ?마감)?|이벤트|位置資訊|相簿|記事本|投票結束"
)
CALL = (
    r"通話時間 ?[\d:]+|不在着信|通話をキャンセルしました。?|通話に応答がありませんでした。?|"
    r"グループ(?:音声|ビデオ)?通話が(?:開始され|終了し)ました。?|"
    r"Call time [\d:]+|Missed call|Cancell?ed call|Group (?:voice |video )?call (?:started|ended)\.?|"
    r"통화 ?시간 [\d:]+|부재중 (?:전화|통화)|未接來電"
)
PC_MEDIA = "スタンプ|画像|動画|ボイスメッセージ|Stickers|Photos|Videos|Audio|스티커|사진|동영상|貼圖|圖片|影片"
"""The placeholders that the PC app writes without brackets."""
_PLACEHOLDER = re.compile(
    rf"\[(?:{_MEDIA})\]|\[(?:{_LABELS_WITH_DETAILS})\](?:\s(?s:.*))?|"
    # A poll or event with its title: [[Poll] lunch]
    rf"\[\[(?:{_LABELS_WITH_DETAILS})\].*\](?:\n(?s:.*))?|"
    # A shared location: [name] address URL
    r"\[(?>[^\n]{0,200}?\]\s)(?:(?s:.{0,300})\s)?https?://(?:maps\.google\.[a-z.]+/|www\.google\.com/maps)\S*|"
    rf"☎\ufe0f? ?(?:No answer|chat\.\S+|{CALL})|☎ [^\n]{{1,30}}[\d:]{{4}}|{CALL}|"
    r"☎ .{0,15}(?:通話|通话|接聽|接听|來電|来电|통화).{0,15}",
    re.IGNORECASE,
)

UNSENT_SUFFIX = (
    r"がメッセージの送信を取り消しました。?| unsent a message\.?|"
    r"님이 메시지 (?:전송|보내기)[을를] 취소했습니다\.?|已收回訊息"
)
"""The text after the name in the notice of an unsent message."""
OWN_UNSENT_NOTICE = re.compile(
    r"メッセージの送信を取り消しました。?|Message unsent\.|You unsent a message\.|您?已收回訊息", re.IGNORECASE
)
_UNSENT_SUFFIX_REGEX = re.compile(UNSENT_SUFFIX, re.IGNORECASE)
_SKIP_RULES = SkipRules(
    bots=frozenset({"Auto-reply"}),
    deleted_accounts=frozenset({"Unknown", "メンバーがいません", "알 수 없음"}),
    placeholder=_PLACEHOLDER,
)


def get_line_skip_reason(entry: TranscriptEntry) -> str | None:
    """Return the skip reason if `entry` is a notice, a placeholder, or from a bot or deleted account.

    Otherwise None.
    """
    text = entry.text
    is_unsent = OWN_UNSENT_NOTICE.fullmatch(text) or (
        text.startswith(entry.name) and _UNSENT_SUFFIX_REGEX.fullmatch(text, len(entry.name))
    )
    return skip_reasons.SYSTEM if is_unsent else _SKIP_RULES.get_skip_reason(entry)
