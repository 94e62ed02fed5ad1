"""Fit the packaged text and host models from the corpus and the public training files."""

import argparse
from pathlib import Path

from pretraining.host_model import fit_host_model, read_hosts
from pretraining.samples import read_corpus, read_public_sets
from pretraining.text_model import fit_text_model

OUTPUT_DIRECTORY = Path(__file__).parents[1] / "classifier/whosaid_classifier/spam"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="contains spam/, authors/, hosts/ and the .train.jsonl files")
    parser.add_argument("--only", choices=("text", "hosts"), help="fit only one of the two models")
    arguments = parser.parse_args()
    if arguments.only != "hosts":
        samples = read_corpus() + read_public_sets(arguments.data_directory)
        text_model = fit_text_model(samples)
        text_model.save(OUTPUT_DIRECTORY / "text_model.npz")
        print(f"Text model: {len(samples):,} messages, {len(text_model.columns):,} weights")
    if arguments.only != "text":
        host_model, rates = fit_host_model(read_hosts(arguments.data_directory))
        host_model.save(OUTPUT_DIRECTORY / "host_model.npz")
        print(
            "Host model, flagged in cross-validation:", ", ".join(f"{name} {rate:.2%}" for name, rate in rates.items())
        )


if __name__ == "__main__":
    main()
