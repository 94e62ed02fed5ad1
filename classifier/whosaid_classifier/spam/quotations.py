"""Recognition of messages that quote, report or warn about spam. No detector uses it, so it cannot hide evidence."""

import re

from whosaid_classifier.spam.keywords import find_keyword_groups
from whosaid_classifier.spam.parser import LINK_MARK, parse_message

_QUOTATION = re.compile(
    r"^>>> (?s:.*)|^[>＞].*|```(?s:.{1,4000}?)```|`[^`\n]{8,}+`"
    r"|「[^「」]{8,}+」|『[^『』]{8,}+』|“[^“”]{8,}+”|\"[^\"]{8,}+\"",
    re.MULTILINE,
)
_QUESTION_OR_REPORT = re.compile(
    rf"{LINK_MARK}[^{LINK_MARK}]{{0,30}}\?"
    r"|\b(?:is (?:it|this|that) (?:real|legit|safe)|real or fake|(?:got|received) (?:this|a dm)|sent me|dmed me"
    r"|who sent|should i click|anyone else get|mods|moderators|ban (?:this|him|her|them)"
    r"|i (?:\w+ )?(?:clicked|opened)|never"
    r"|(?:he|she|they|someone|somebody|guy)(?: is| was| keeps|['’]s)? (?:said|says|sent|sending|posted|posting))\b"
    r"|本物|大丈夫(?:ですか|かな|なやつ)|本当ですか|dm(?:来た|きた|が来)|送られてきた|届いたん|禁止"
    r"|踏ん[でだ]|押しちゃ|押してしま|開いちゃ|開いてしま|貼ってる|貼られ|って言われ"
    r"|진짜(?:인가|[예에]요|임|야)|괜찮은 ?건가|믿어도|(?:dm|디엠|문자)[이가]? ?왔|금지"
    r"|눌렀|눌러버|들어가버|클릭했|올린 사람|라고 하[던네]"
)
# Generous, because a false match only turns the deletion of a regular's message into an alert.
_WARNING = re.compile(
    r"\b(?:heads up|careful|avoid|stay away|steal\w*|stole\w*|grabber|logger|hack\w*|danger\w*|unsafe|warning"
    r"|report\w*|not (?:safe|real|legit)|(?:don['’]?t|do not) (?:go|visit|use|trust|log|join|download|touch|press))\b"
    r"|危険|危な|やばいやつ|通報|注意|警告|ないで|ないよう|だめ|ダメ|盗ま|抜かれ"
    r"|해킹|위험|신고|경고|주의|지 ?[마말]|털[려림]"
)


def remove_quotations(raw_text: str) -> str:
    """Return `raw_text` without block quotes, code and longer passages in quotation marks.

    >>> remove_quotations("> free nitro here\\nthis is a scam").strip()
    'this is a scam'
    """
    return _QUOTATION.sub(" ", raw_text)


def is_quote_or_warning(raw_text: str) -> bool:
    """Return whether `raw_text` quotes something, warns of it, asks about it or reports it.

    >>> is_quote_or_warning("これ詐欺です https://dlscord.example"), is_quote_or_warning("nitro https://dlscord.example")
    (True, False)
    """
    message = parse_message(raw_text)
    is_quote_or_question = _QUOTATION.search(raw_text) or _QUESTION_OR_REPORT.search(message.text)
    return bool(is_quote_or_question or _WARNING.search(message.text)) or "warning" in find_keyword_groups(message)
