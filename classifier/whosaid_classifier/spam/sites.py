"""Host classification: the site type, and the well-known site that a host imitates."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Literal

import regex

from whosaid_classifier.spam.folding import fold

if TYPE_CHECKING:
    from tldextract import TLDExtract

type SiteType = Literal["official", "shared", "shortener", "messenger", "invite", "unknown"]

_MIN_DISTINCTIVE_BRAND_LENGTH = 6
_MIN_LONG_BRAND_LENGTH = 11
_ASCII_HOMOGLYPHS = (("rn", "m"), ("cl", "d"), ("vv", "w"), ("0", "o"), ("1", "i"), ("l", "i"), ("3", "e"))
_NAME_SEPARATOR = re.compile("[.-]")
_COUNTRY_SUFFIX = re.compile(r"com?\.[a-z]{2}|jp|kr|de|fr|it|es|ca|in|nl|be|ch|se|pl")


@dataclass(frozen=True, slots=True)
class _SiteData:
    site_types: dict[str, SiteType]
    brands: dict[str, str]
    skeletons: dict[str, str]
    cheap_tlds: frozenset[str]
    lure_word: re.Pattern[str]
    generic_subdomains: frozenset[str]
    fan_word: re.Pattern[str]
    misspellings: dict[str, dict[str, regex.Pattern[str]]]
    """By first letter, each brand with the pattern of its misspellings."""


@cache
def _load_site_data() -> _SiteData:
    data = tomllib.loads((files(__package__) / "sites.toml").read_text("utf-8"))
    lists = {name: words.split() for name, words in data["lists"].items()}
    type_by_list: dict[str, SiteType] = {
        "official": "official",
        "shared": "shared",
        "shorteners": "shortener",
        "messengers": "messenger",
    }
    misspellings: dict[str, dict[str, regex.Pattern[str]]] = {}
    for brand in data["brands"]:
        if len(brand) >= _MIN_DISTINCTIVE_BRAND_LENGTH:
            max_error_count = 2 if len(brand) >= _MIN_LONG_BRAND_LENGTH else 1
            misspellings.setdefault(brand[0], {})[brand] = regex.compile(f"(?:{brand}){{e<={max_error_count}}}")
    return _SiteData(
        site_types={site: site_type for name, site_type in type_by_list.items() for site in lists[name]},
        brands=data["brands"],
        skeletons={brand: _compute_skeleton(brand) for brand in data["brands"]},
        cheap_tlds=frozenset(lists["cheap_tlds"]),
        lure_word=re.compile("|".join(lists["lure_words"])),
        generic_subdomains=frozenset(lists["generic_subdomains"]),
        fan_word=re.compile(f"(?:{'|'.join(lists['fan_words'])})[.-]"),
        misspellings=misspellings,
    )


@cache
def _load_suffix_list() -> TLDExtract:
    """Return the Public Suffix List as bundled with tldextract, set up never to fetch or to write a cache."""
    # Imported here because it loads an HTTP library, and most messages have no link.
    from tldextract import TLDExtract

    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


def get_registrable_domain(host: str) -> str:
    """Return the registrable domain of `host`, by the Public Suffix List.

    >>> [get_registrable_domain(host) for host in ("www.amazon.co.jp", "me.github.io", "a.gift.example", "192.0.2.1")]
    ['amazon.co.jp', 'me.github.io', 'gift.example', '192.0.2.1']
    """
    parts = _load_suffix_list()(host)
    if parts.suffix:
        return parts.top_domain_under_public_suffix or host
    return host if parts.ipv4 else ".".join(host.split(".")[-2:])


def get_public_suffix(host: str) -> str:
    """Return the public suffix of `host`, or its last label if the list has none."""
    return _load_suffix_list()(host).suffix or host.rpartition(".")[2]


def is_on_shared_hosting(host: str) -> bool:
    """Return whether `host` is under a provider's suffix, such as github.io."""
    return _load_suffix_list()(host).is_private


def get_site_type(host: str, domain: str) -> SiteType:
    """Return the site type. A brand under a country-code suffix, such as amazon.co.jp, counts as the brand."""
    site_data = _load_site_data()
    name, _, suffix = domain.partition(".")
    site_type = site_data.site_types.get(host) or site_data.site_types.get(domain) or site_data.site_types.get(suffix)
    if site_type is None and name in site_data.brands and _COUNTRY_SUFFIX.fullmatch(suffix):
        return "shared"
    return site_type or "unknown"


def has_cheap_tld(host: str) -> bool:
    """Return whether the host ends in a top-level domain that throwaway sites favour."""
    return host.rpartition(".")[2] in _load_site_data().cheap_tlds


def find_lure_words(host: str) -> set[str]:
    """Return the lures in the host's name, such as "gift" or "verify"."""
    return set(_load_site_data().lure_word.findall(host.rpartition(".")[0]))


def find_imitated_site(host: str) -> str:
    """Return the well-known site that an unknown host, written in Unicode, poses as, or "".

    Fan sites carry a brand's name too, so the name spelt rightly counts only beside a lure or as a decoy prefix.

    >>> [find_imitated_site(host) for host in ("dlscord.example", "discord-gift.example", "discord.js.org")]
    ['discord.com', 'discord.com', '']
    """
    host = _remove_generic_labels(host)
    site_data, folded = _load_site_data(), fold(host)
    words = _NAME_SEPARATOR.split(folded)[:-1]
    is_suspect = bool(find_lure_words(folded)) or (has_cheap_tld(folded) and not site_data.fan_word.search(folded))
    skeleton = _compute_skeleton(folded)
    skeletons = _NAME_SEPARATOR.split(skeleton)[:-1]
    for brand, site in site_data.brands.items():
        brand_skeleton = site_data.skeletons[brand]
        if brand_skeleton in skeleton:
            has_homoglyphs = brand not in host and brand_skeleton in skeletons
            is_decoy_prefix = re.search(rf"(?:^|[.-]){brand}[.-](?:com|co[.-]jp|gg)[.-](?![a-z]{{2}}$)", folded)
            # A short name is an ordinary word too, as in apple-farm.shop, so a cheap TLD is no sign beside it.
            is_named = len(brand) >= _MIN_DISTINCTIVE_BRAND_LENGTH or (brand in words and find_lure_words(folded))
            if has_homoglyphs or is_decoy_prefix or (is_named and is_suspect):
                return site
    return _find_misspelt_site(words, is_suspect)


def _remove_generic_labels(host: str) -> str:
    """Return `host` without a hosting provider's suffix and without generic subdomains such as `login`."""
    labels = host.split(".")
    if len(labels) <= 2:
        return host
    site_data, parts = _load_site_data(), _load_suffix_list()(host)
    if parts.is_private and parts.domain:
        labels[-parts.suffix.count(".") - 1 : -1] = []
    name = get_registrable_domain(host).partition(".")[0] if labels[0] in site_data.generic_subdomains else ""
    if name not in site_data.brands and any(brand in name for brand in site_data.brands):
        while labels[0] in site_data.generic_subdomains:
            del labels[0]
    return ".".join(labels)


def _find_misspelt_site(words: list[str], is_suspect: bool) -> str:
    """Return the site whose name one of the words misspells.

    A short name is one edit away from real words ("switch", "discard"), so it needs a second sign.
    """
    site_data = _load_site_data()
    has_second_sign = is_suspect or not {"app", "com"}.isdisjoint(words)
    for word in words:
        for brand, misspelling in site_data.misspellings.get(word[:1], {}).items():
            if abs(len(word) - len(brand)) > 2 or word.startswith(brand):
                continue
            is_respelt = sorted(word) == sorted(brand) or _collapse_repeats(word) == _collapse_repeats(brand)
            is_scrambled = is_respelt and len(brand) > _MIN_DISTINCTIVE_BRAND_LENGTH
            is_distinctive = has_second_sign or len(brand) >= _MIN_LONG_BRAND_LENGTH
            if is_scrambled or (is_distinctive and misspelling.fullmatch(word)):
                return site_data.brands[brand]
    return ""


def _collapse_repeats(word: str) -> str:
    return re.sub(r"(.)\1+", r"\1", word)


def _compute_skeleton(name: str) -> str:
    for spelling, letter in _ASCII_HOMOGLYPHS:
        name = name.replace(spelling, letter)
    return name
