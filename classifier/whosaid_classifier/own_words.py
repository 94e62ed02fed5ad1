"""An author's own text: a message without commands for other bots, quotes, code blocks and pasted logs."""

import re

_CODE_BLOCK = re.compile(r"```.+?```", re.DOTALL)

_QUOTE_OR_LOG_LINE = re.compile(
    r"""^[^\S\n]*+(?:
        >>>\ (?s:.*)                                            # Discord quotes all that follows
      | [>＞](?!.{0,3}[<＜])(?:[^\S\n]++\S|[^\W\d_]{2}|[「『])     # a quote, but not the emoticon >_< or the number >5
      | \[?\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d:\d\d              # 2025-01-31 12:00:00
      | \[\d\d:\d\d:\d\d[\]. ]                                  # [12:00:00]
      | [A-Z][a-z]{2}\ [ \d]\d\ \d\d:\d\d:\d\d                  # Jan 31 12:00:00
      | \[(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\]
      | (?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)(?::\w|\ +\[)
      | npm\ (?:ERR!|WARN)
      | Traceback\ \(most\ recent\ call\ last\):.*+(?:\n[ \t].*+)*+
      | at\ .{1,300}\.[a-z]{1,5}:\d++(?::\d++)?\)?[^\S\n]*+$    # at run (app.js:12:5)
      | (?:Uncaught\ |Caused\ by:\ )?[\w.]{1,100}(?:Error|Exception):\ ++\S
    ).*+\n?""",
    re.MULTILINE | re.VERBOSE,
)

_COMMON_COMMANDS = (
    "avatar|bal|balance|ban|clear|daily|disconnect|fm|help|join|kick|leaderboard|leave|level|loop|lyrics|mute|np|p"
    "|pause|ping|play|poll|profile|purge|queue|rank|remind|remindme|resume|roll|search|shuffle|skip|stats|stop|top"
    "|userinfo|volume|warn|weather"
)
_COMMAND = re.compile(
    rf"""\s*+(?:
        # Prefixes with which no sentence starts: any name, and any arguments. ok!thanks is a sentence.
        (?:!!?|/|;;|(?!(?:ah|aw|eh|gg|go|ha|hi|no|oh|ok|so|ty|ya|yo)!)[a-z]{{1,2}}!)[^\W\d_][\w-]*+(?:\s|$)
        # Prefixes that prose has too (.net is fine, -ish, $5): a well-known name, or a lower-case name alone.
      | (?:[$.?+%&;=,~^-]|[a-z][.?])(?i:{_COMMON_COMMANDS})(?:\s|$)
      | [$.?+%&;=-][a-z]{{2,20}}+\s*+$
      | \$[a-z]{{1,3}}+(?:\s|$)
    )""",
    re.VERBOSE,
)


def own_words(text: str) -> str:
    """Return the part of `text` that shows its author's style, which may be empty.

    A text with nothing to remove is returned unchanged, and the function is idempotent.

    >>> own_words("> are you coming?\\nyes!!! see ```ls -l```")
    'yes!!! see'
    >>> own_words("!play never gonna give you up")
    ''
    """
    own_text = _QUOTE_OR_LOG_LINE.sub("", _CODE_BLOCK.sub(" ", text))
    if _COMMAND.match(own_text):
        return ""
    return text if own_text == text else own_text.strip()
