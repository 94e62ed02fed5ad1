"""The text model's training samples: the invented corpus, the public sets, and augmentations of both."""

import json
import random
import re
import string
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from whosaid_classifier.spam import find_keyword_groups, parse_message

CORPUS_DIRECTORY = Path(__file__).parent / "corpus"

# Only sets under MIT, BSD, CC0 or CC BY, each with its maximum sample count.
PUBLIC_SETS = {
    "discord": ("spam/discord.train.jsonl", 5000),
    "sms": ("spam/sms.train.jsonl", 5000),
    "scam-phrases": ("scam-phrases.train.jsonl", 5000),
    "links": ("links.train.jsonl", 2000),
    "en-gitter": ("authors/en-gitter.train.jsonl", 20_000),
    "ko-reviews": ("authors/ko-reviews.train.jsonl", 6000),
}

_PLACEHOLDER = re.compile(r"example(?=_)|(?<=_)example|(?<=@)[\w.-]*\.(?:example|test|invalid)")
_RESERVED_TLD = re.compile(r"\.(?:test|invalid)(?![a-z])")
_DECORATIONS = (
    "{} https://some-site.example/page",
    "{} https://some-site.example/page",
    "{} discord.gg/_example_",
    "{} https://bit.ly/_example_",
    "{} https://open.kakao.com/o/_example_",
    "{} https://youtu.be/_example_",
    "@everyone {}",
    "@everyone {} https://some-site.example/page",
    "<@1> {}",
)
_DECORATED_SHARE = 0.3
# The public ham has almost no cryptocurrency talk, so without these the topic itself would be learned as spam.
_TOPIC_TERMS = """
bitcoin BTC ethereum ETH solana SOL USDT USDC crypto cryptocurrency blockchain chain wallet wallets token tokens NFT
coin coins DeFi staking stake validator mining miner mint swap exchange DEX trading trade trades trader liquidity pool
yield protocol contract transaction transactions payment payments fee fees gas address keys signature ledger bridge
network mainnet testnet balance deposit withdrawal rewards price prices market markets portfolio assets funds transfer
security DAO governance treasury vault oracle lending stablecoin collateral custody agent platform finance web3 invest
"""
_TOPIC_SOURCES = ("en-gitter", "links")
_TOPIC_SAMPLE_COUNT = 2000
_TOPIC_TERM_SHARE = 0.3
_MIN_TOPIC_SAMPLE_LENGTH = 60
_CONTENT_WORD = re.compile(r"(?<!\S)[a-z]{5,}(?!\S)")
_SAMPLES_PER_CONCATENATION = 6
_MAX_CONCATENATION_COUNT = 300


class Sample(NamedTuple):
    """A training message."""

    text: str
    is_spam: bool
    source: str
    """A public set's name, or a corpus file such as "ja/side-jobs"."""

    @property
    def is_invented(self) -> bool:
        """Whether it is from the project's own corpus."""
        return "/" in self.source


def read_corpus() -> list[Sample]:
    """Return the invented samples, with random letters for the "example" that marks a handle as invented."""
    rng = random.Random(0)

    def generate_name(_: re.Match[str]) -> str:
        return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 6)))

    samples = []
    for path in sorted(CORPUS_DIRECTORY.glob("*/*.toml")):
        arrays, source = tomllib.loads(path.read_text("utf-8")), f"{path.parent.name}/{path.stem}"
        for label in ("spam", "ordinary"):
            for text in arrays.get(label, []):
                text = _RESERVED_TLD.sub(".example", _PLACEHOLDER.sub(generate_name, text))
                samples.append(Sample(text, label == "spam", source))
    return samples


def read_public_sets(data_directory: Path) -> list[Sample]:
    """Return a fixed random selection of distinct messages from each public training file."""
    samples = []
    for name, (file_name, max_count) in PUBLIC_SETS.items():
        with (data_directory / file_name).open(encoding="utf-8") as lines:
            rows = sorted({Sample(row["text"], row.get("label") == "spam", name) for row in map(json.loads, lines)})
        samples += random.Random(0).sample(rows, min(max_count, len(rows)))
    return samples


def decorate_ham(samples: Sequence[Sample]) -> list[Sample]:
    """Return ham with a link, an invite or a mention added, so that none of these decides by itself."""
    rng = random.Random(0)
    ham = [sample for sample in samples if sample.is_invented and not sample.is_spam]
    plain_ham = [sample for sample in ham if not find_keyword_groups(parse_message(sample.text))]
    selected = rng.sample(plain_ham, int(_DECORATED_SHARE * len(plain_ham)))
    bare = [Sample(decoration.format(""), False, "decorations/bare") for decoration in _DECORATIONS]
    return bare + [sample._replace(text=rng.choice(_DECORATIONS).format(sample.text)) for sample in selected]


def change_ham_topic(samples: Sequence[Sample]) -> list[Sample]:
    """Return technical ham with some of its words replaced by cryptocurrency terms."""
    rng, terms = random.Random(0), _TOPIC_TERMS.split()

    def replace_word(word: re.Match[str]) -> str:
        return rng.choice(terms) if rng.random() < _TOPIC_TERM_SHARE else word[0]

    ham = [each for each in samples if each.source in _TOPIC_SOURCES and len(each.text) >= _MIN_TOPIC_SAMPLE_LENGTH]
    selected = rng.sample(ham, min(len(ham), _TOPIC_SAMPLE_COUNT))
    return [sample._replace(text=_CONTENT_WORD.sub(replace_word, sample.text)) for sample in selected]


def concatenate_ham(samples: Sequence[Sample]) -> list[Sample]:
    """Return long ham made of several short messages, so that length is not a sign of spam."""
    rng = random.Random(0)
    texts_by_source = defaultdict(list)
    for sample in samples:
        if not sample.is_spam:
            texts_by_source[sample.source].append(sample.text)
    return [
        Sample(" ".join(rng.choices(texts, k=rng.randint(2, 6))), False, "concatenated")
        for texts in texts_by_source.values()
        for _ in range(min(len(texts) // _SAMPLES_PER_CONCATENATION, _MAX_CONCATENATION_COUNT))
    ]
