"""The authorship model's CPU time beside its peers, from raw text, with the same tokenizer on both sides.

python -m benchmarks.guess_speed peers FILE      a batch and single guesses on a training file, beside LinearSVC
python -m benchmarks.guess_speed crowd 100000    single guesses among 2,000 authors of that many messages, beside river
"""

import argparse
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched, islice
from pathlib import Path
from statistics import median

from threadpoolctl import threadpool_limits

from benchmarks.author_peers import RiverPeer, fit_linear_svc, get_max_ngram_length
from benchmarks.author_sets import read_posts
from benchmarks.generated_chat import generate_chat
from whosaid_classifier.authors import AuthorModel, Post, held_out_count, train
from whosaid_classifier.tokenizers import list_installed_tokenizers, use_tokenizer

BATCH_SIZE, BATCH_ROUND_COUNT = 5000, 5
SINGLE_QUERY_COUNT, SINGLE_ROUND_SIZE = 1000, 100
CROWD_AUTHOR_COUNT, CROWD_CHANNEL_COUNT, CROWD_QUERY_COUNT = 2000, 20, 300

type Predict = Callable[[Sequence[str]], object]


def measure_seconds(predict: Predict, texts: Sequence[str]) -> float:
    """Return the CPU time of `predict(texts)`, divided by the number of texts."""
    start = time.process_time()
    predict(texts)
    return (time.process_time() - start) / len(texts)


def compare_speed(title: str, predict: Predict, peer_predict: Predict, rounds: Sequence[Sequence[str]]) -> None:
    """Print each side's median time over `rounds`. The sides alternate, so that system load affects both."""
    predict(rounds[0][:SINGLE_ROUND_SIZE])  # loads the dictionary
    times = [(measure_seconds(predict, texts), measure_seconds(peer_predict, texts)) for texts in rounds]
    own_time, peer_time = (1e6 * median(each) for each in zip(*times, strict=True))
    print(f"{title}: {own_time:.0f} µs a text, peer {peer_time:.0f} µs, {peer_time / own_time:.2f}×", flush=True)


def apply_to_each(predict_one: Callable[[str], object]) -> Predict:
    """Return a function that calls `predict_one` on each of its texts."""
    return lambda texts: list(map(predict_one, texts))


def compare_with_linear_svc(path: Path) -> None:
    """Print the times on the last `BATCH_SIZE` posts in `path`, after both sides train on the others."""
    name, posts = path.name.split(".")[0], read_posts(path)
    history, texts = posts[:-BATCH_SIZE], [post.text for post in posts[-BATCH_SIZE:]]
    model = train(history)
    peer = fit_linear_svc(
        [post.text for post in history], [post.author for post in history], get_max_ngram_length(name)
    )
    single_rounds = list(batched(texts[:SINGLE_QUERY_COUNT], SINGLE_ROUND_SIZE, strict=True))
    peer_predict_each = apply_to_each(lambda text: peer.predict([text]))
    predict_each_with_evidence = apply_to_each(partial(model.predict_one, with_evidence=True))
    # Only Japanese reaches a tokenizer.
    for tokenizer in list_installed_tokenizers()[: None if name.startswith("ja") else 1]:
        with use_tokenizer(tokenizer):
            title = f"{name}, {tokenizer}"
            compare_speed(f"{title}, batch", model.predict_many, peer.predict, [texts] * BATCH_ROUND_COUNT)
            compare_speed(f"{title}, single", apply_to_each(model.predict_one), peer_predict_each, single_rounds)
            compare_speed(
                f"{title}, single with evidence", predict_each_with_evidence, peer_predict_each, single_rounds
            )


def compare_with_river(message_count: int) -> None:
    """Print the times after both sides learn `message_count` generated messages."""
    chat = generate_chat(message_count + CROWD_QUERY_COUNT, CROWD_AUTHOR_COUNT, CROWD_CHANNEL_COUNT)
    model, peer = AuthorModel(), RiverPeer()
    held_out: deque[Post] = deque(maxlen=held_out_count(message_count, message_count, CROWD_AUTHOR_COUNT))
    for batch in batched(islice(chat, message_count), BATCH_SIZE, strict=False):
        model.learn_many(batch)
        held_out += batch
        for post in batch:
            peer.learn_one(post.text, post.author, post.words)
    model.fit(list(held_out))
    rounds = list(batched([post.text for post in chat], SINGLE_ROUND_SIZE, strict=True))
    for tokenizer in list_installed_tokenizers():
        with use_tokenizer(tokenizer):
            title = f"{CROWD_AUTHOR_COUNT} authors, {message_count} messages, {tokenizer}"
            compare_speed(title, apply_to_each(model.predict_one), apply_to_each(peer.predict_one), rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("peers").add_argument("file", type=Path)
    commands.add_parser("crowd").add_argument("message_count", type=int)
    arguments = parser.parse_args()
    # Idle BLAS threads would count as CPU time.
    with threadpool_limits(1):
        if arguments.command == "peers":
            compare_with_linear_svc(arguments.file)
        else:
            compare_with_river(arguments.message_count)


if __name__ == "__main__":
    main()
