"""Link extraction and canonicalisation, following what a browser or Discord would open. No link is ever opened."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, unquote, urlencode

import ada_url

from whosaid_classifier.spam.sites import (
    SiteType,
    find_imitated_site,
    find_lure_words,
    get_registrable_domain,
    get_site_type,
)

INVITE_HOST = "discord.gg"
ATTACHMENT_PREFIX = "cdn.discordapp.com/attachments/"

_COMMON_TLDS = "com|net|org|info|biz|xyz|top|gift|gg|io|ly|ru|cn|jp|kr|uk|example"
_PATH = r"[!#-'*-;=?-Z\\^-{}~]*+"
_URL = (
    # A host ends where Japanese or Korean begins, unless it is written in them.
    r"https?:[/\\]{1,4}(?:[^\s/?#<>()\[\]\"|*`\u3000-\uffef\U0001f000-\U0001faff]++|[^\s/?#<>()\[\]\ue000]++)"
    rf"(?:[/?#]{_PATH})?"
    # Without a scheme, "done.thanks" and "notes.txt" must not match.
    r"|(?<![a-z0-9.-])(?:(?<!@)|(?=discord\.gg))(?:www\.[a-z0-9.-]++|[a-z0-9-][a-z0-9.-]{0,80}\."
    r"(?:[a-z]{2,12}(?=/[a-z0-9+])"
    rf"|(?:{_COMMON_TLDS})(?![a-z0-9])))(?:[/\\]{_PATH})?"
)
_FLAGS = re.IGNORECASE | re.ASCII
_PLAIN_LINK = re.compile(_URL, _FLAGS)
_LINK = re.compile(
    rf"\[(?P<mask>[^\[\]]{{0,300}}+)\]\( ?<?(?P<target>https?:[^\s()<>]++)>? ?\)|(?P<plain>{_URL})", _FLAGS
)
# A cheap necessary condition for a link, in any encoding.
_LINK_HINT = re.compile(
    rf"[.:%](?:(?<=:)[/\\\n]|(?<=%)[2-7]|(?<=\.)(?ai:(?<=www\.)| gg|[a-z]{{2,12}}/|(?:{_COMMON_TLDS})(?![a-z0-9])))"
)
_ENCODED_UNRESERVED = re.compile("%(?:2[de]|3[0-9]|[46][1-9a-f]|[57][0-9a]|5f)", _FLAGS)
_IDEOGRAPHIC_DOT_IN_HOST = re.compile(r"(://[a-z0-9-]++)[。｡](?=[a-z])", _FLAGS)
_APP_INVITE = re.compile(r"discord:/+(?:[\w.-]++/)?invite/", _FLAGS)
_BROKEN_INVITE = re.compile(r"(?!discord\.gg/)(?:discord ?\. ?gg ?/ ?|(?<![\w.-])\.gg/)([\w-]+)", _FLAGS)
# Discord accepts line breaks and quote markers inside angle brackets, and browsers drop the line breaks.
_MULTILINE_LINK = re.compile(r"<(?:[^<>\s]*+[\r\n\t]++(?:> )?){1,200}+[^<>\s]*+>")
_LINE_BREAK = re.compile(r"[\r\n\t]+(?:> )?")
_SCHEME = re.compile("https?:", _FLAGS)
_INVITE = re.compile(
    r"(?:(?:[\w-]+\.)?discord\.gg(?:/+invite)?|(?:(?:ptb|canary)\.)?discord(?:app)?\.com/+invite)/+([\w-]+)", _FLAGS
)
_VIDEO = re.compile(r"(?:youtu\.be/|(?:m\.|music\.)?youtube\.com/(?:shorts/|live/|watch\?(?:.*&)?v=))([\w-]+)")
_ATTACHMENT = re.compile(r"(?:cdn\.discordapp\.com|media\.discordapp\.net)/attachments/([^?#]+)")
_TRACKING_PARAMETER = re.compile("utm_.*|fbclid|gclid|igsh|ref|referr?(?:al|er)|aff(?:iliate)?(?:_?id)?")
# Well-known sites track shares with these. On a forum, "t" is the topic.
_SHARING_PARAMETERS = ("si", "s", "t", "feature")
_FRAGMENT_ROUTE = re.compile("#[^/!]{0,8}[/!].")
_EXPLICIT_URL = re.compile(r"https?:|www\.", _FLAGS)
_DOWNLOAD_EXTENSIONS = (".exe", ".scr", ".msi", ".apk", ".rar", ".zip", ".7z")
_MAX_HOST_LENGTH = 253


@dataclass(frozen=True, slots=True)
class Link:
    """A link's real destination."""

    host: str
    domain: str
    """The registrable domain."""
    page: str
    """The canonical URL, without a scheme. It equals `host` for a site's root."""
    site_type: SiteType
    imitated_site: str = ""
    """The well-known site that `host` imitates, if any."""
    is_false_mask: bool = False
    """Whether it displays one site's URL and leads to another."""

    @property
    def is_well_known(self) -> bool:
        """Whether it leads to a well-known site, and not to an unknown one or through a redirect."""
        return self.site_type in ("official", "shared")

    @property
    def is_download(self) -> bool:
        """Whether it leads directly to a program or an archive."""
        return self.page.endswith(_DOWNLOAD_EXTENSIONS)

    @property
    def is_deceptive(self) -> bool:
        """Whether it poses as a link to another site."""
        return bool(self.imitated_site) or self.is_false_mask

    @property
    def invite_code(self) -> str:
        """The Discord invite code, or "" for any other link."""
        return self.page.partition("/")[2] if self.page.startswith(f"{INVITE_HOST}/") else ""


def normalize_page_case(page: str) -> str:
    """Return `page` in lower case if it is an invite, since vanity codes are case-insensitive."""
    return page.lower() if page.startswith(f"{INVITE_HOST}/") else page


def parse_link(url_text: str) -> Link | None:
    """Return the link for `url_text`, or None if a browser would reject it.

    >>> parse_link("https://discord.com@Gift.example:443/a/../claim?utm_source=x").page
    'gift.example/claim'
    """
    try:
        url = ada_url.URL(url_text if _SCHEME.match(url_text) else f"https://{url_text}")
    except ValueError:
        return None
    host = url.hostname.strip(".").removeprefix("www.")
    if not host or len(host) > _MAX_HOST_LENGTH:
        return None
    domain = get_registrable_domain(host)
    site_type = get_site_type(host, domain)
    page = host + unquote(url.pathname).rstrip("/")
    if "?" in url_text:
        page += _canonicalize_query(url.search, site_type)
    if "#" in url_text and _FRAGMENT_ROUTE.match(url.hash):
        page += url.hash
    if invite := _INVITE.match(page):
        site_type, page = "invite", f"{INVITE_HOST}/{invite[1]}"
    elif video := _VIDEO.match(page):
        page = f"youtu.be/{video[1]}"
    elif attachment := _ATTACHMENT.match(page):
        site_type, page = "shared", ATTACHMENT_PREFIX + attachment[1]
    if site_type != "unknown":
        return Link(host, domain, page, site_type)
    # "good.example@evil.example" displays the first host and opens the second.
    decoy = f"{url.username}."[-_MAX_HOST_LENGTH:] if "@" in url_text and "." in url.username else ""
    unicode_host = ada_url.idna_to_unicode(host) if "xn--" in host else host
    return Link(host, domain, page, site_type, find_imitated_site(decoy + unicode_host))


def _canonicalize_query(query: str, site_type: SiteType) -> str:
    ignored_names = () if site_type == "unknown" else _SHARING_PARAMETERS
    pairs = parse_qsl(query[1:], keep_blank_values=True)
    pairs = [pair for pair in pairs if pair[0] not in ignored_names and not _TRACKING_PARAMETER.fullmatch(pair[0])]
    return f"?{urlencode(sorted(pairs))}" if pairs else ""


def _is_false_mask(mask: str, target: Link) -> bool:
    match = _PLAIN_LINK.search(mask)
    displayed = parse_link(match[0]) if match else None
    if match is None or displayed is None or displayed.domain == target.domain:
        return False
    # "Socket.io" and "Why I left hotel.example" are a name and a title.
    is_prose = not match[0].partition("/")[0].islower() or " " in mask.strip()
    is_harmless = displayed.site_type == "unknown" and not (displayed.is_deceptive or find_lure_words(displayed.domain))
    if is_prose and is_harmless and not _EXPLICIT_URL.match(match[0]):
        return False
    # youtube.com displayed for youtu.be misleads nobody, nor does line.me for lin.ee.
    is_same_service = target.site_type == displayed.site_type and target.site_type in ("invite", "messenger")
    return not target.is_well_known and not is_same_service


def _decode_links(text: str) -> str:
    """Return `text` with its encoded links in plain form. A link with white space is appended, to hide no other."""
    text += "".join(f" {INVITE_HOST}/{code}" for code in _BROKEN_INVITE.findall(text))
    if "<" in text:
        urls = [_LINE_BREAK.sub("", match) for match in _MULTILINE_LINK.findall(text)]
        text = " ".join([text, *(url for url in urls if _SCHEME.match(url, 1))])
    text = _ENCODED_UNRESERVED.sub(lambda match: unquote(match[0]), text)
    return _APP_INVITE.sub(f" {INVITE_HOST}/", _IDEOGRAPHIC_DOT_IN_HOST.sub(r"\1.", text))


def split_links(text: str) -> Iterator[str | Link]:
    """Yield the prose segments and the links of `text`, in order. A masked link yields its mask's content first."""
    position = 0
    if _LINK_HINT.search(text):
        text = _decode_links(text)
        for match in _LINK.finditer(text):
            link = parse_link(match["target"] or match["plain"].rstrip(".,:;!?'*_~`"))
            mask = match["mask"] or ""
            if link is None and not mask:
                continue
            yield text[position : match.start()]
            if mask:
                yield from split_links(mask)
            if link:
                yield replace(link, is_false_mask=_is_false_mask(mask, link)) if mask else link
            position = match.end()
    yield text[position:]
