"""Recognises the messages that innocent members write alike: stock replies and introductions."""

import re

from whosaid_classifier.spam import ParsedMessage, is_greeting, is_small_talk

_MAX_INTRODUCTION_LETTER_COUNT = 120
_MIN_FORM_FIELD_COUNT = 2
_FORM_FIELD = re.compile(r"^\W{0,6}(?:[^\n:：]{1,40}[:：]|[【\[][^\n】\]]{1,40}[】\]])", re.MULTILINE)
_INTRODUCTION = re.compile(
    r"my name(?: is|['’]?s)|(?:nice|glad|pleased|happy) to meet|^\W*(?:hi|hello|hey)\b.{0,30}\bi(?:['’]?m| am)\b"
    r"|はじめまして|初めまして|と申します|といいます|と言います|よろしく|宜しく|お世話に|^こん(?:にち|ばん)[はわ].{1,20}です"
    r"|처음 ?뵙|반갑습니다|반가워요|라고 합니다|잘 ?부탁|^안녕하세요.{1,25}(?:입니다|이에요|예요)"
)
_STOCK_REPLY = re.compile(
    r"yes|yeah|yep|no|ok|okay|done|present|ready|agreed?|iagree|same|metoo|gotit|ty|thx|gg|gm|gn|f|wow|lol|lmao|(?:ha)+"
    r"|w+|草+|笑|(?:はい|いいえ|了解|りょうかい|おけ|ok|出席|完了|参加|同意|確認)(?:です|します|しました)?"
    r"|(?:わかり|分かり|でき|読み|入れ)ました|(?:聞こえ|見え)(?:て|てい)?ます|います|大丈夫です"
    r"|[ㅋㅎᄏ하]+|네+|넵|예|아니요|알겠습니다|(?:출석|완료|확인|동의|참여)(?:합니다|했습니다|했어요|이?요)?"
)
_STOCK_EMOJI = re.compile("[👋👍👏🙌🙏🙇🙋✋✅🎉🥳😂🤣😊❤\U0001f3fb-\U0001f3ff\ufe0f\u200d♂♀ ]+")


def is_stock_reply(message: ParsedMessage) -> bool:
    """Return whether `message` is only a greeting, an answer or a laugh that a whole class may send at once."""
    is_courtesy = is_small_talk(message) and _INTRODUCTION.search(message.text)
    is_listed = _STOCK_REPLY.fullmatch(message.letters) or _STOCK_EMOJI.fullmatch(message.text)
    return is_greeting(message) or bool(is_courtesy or is_listed)


def is_introduction(raw_text: str, message: ParsedMessage) -> bool:
    """Return whether `message`, parsed from `raw_text`, is a short introduction or a filled-in form."""
    return len(message.letters) <= _MAX_INTRODUCTION_LETTER_COUNT and (
        bool(_INTRODUCTION.search(message.text)) or len(_FORM_FIELD.findall(raw_text)) >= _MIN_FORM_FIELD_COUNT
    )
