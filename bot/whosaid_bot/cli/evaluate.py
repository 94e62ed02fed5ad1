"""`whosaid evaluate`."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import click

from whosaid_bot.cli.support.reading_options import add_read_options, print_import_warnings
from whosaid_bot.cli.support.terminal import print_diagnostic, print_json, print_lines, print_table, show_progress
from whosaid_bot.errors import WhosaidError
from whosaid_bot.importers import ReadOptions, find_chats
from whosaid_bot.message import Message
from whosaid_bot.names import rename_authors
from whosaid_classifier.authors import Post, Report, evaluate

_MAX_CONFUSION_COUNT = 8
_MAX_AUTHOR_COUNT = 30


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--plot", is_flag=False, flag_value="evaluation.png", metavar="[IMAGE]", help="Also draw the result.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON, with every writer's accuracy.")
@add_read_options
def command(files: tuple[Path, ...], plot: str | None, as_json: bool, options: ReadOptions) -> None:
    """Measure the guesses on chat files, split by time. Stores nothing."""
    messages = _read_oldest_first(files, options)
    try:
        with show_progress("Learning and testing"):
            report = evaluate([Post(message.author, message.text) for message in messages])
    except ValueError as error:
        raise WhosaidError(f"{', '.join(map(str, files))}: {error}") from error
    names = {message.author: message.author_name or message.author for message in messages}
    message_counts = Counter(message.author for message in messages)
    confusions = [(f"{names[author]} taken for {names[other]}", count) for author, other, count in report.confusions]
    if as_json:
        print_json(_serialize_report(report, names, message_counts))
    else:
        _show_report(report, names, message_counts, confusions[:_MAX_CONFUSION_COUNT])
    if plot:
        from whosaid_bot.cli.support.plot import save_plot

        save_plot(report, confusions[:_MAX_CONFUSION_COUNT], Path(plot))
        print_diagnostic(f"Drew {plot}.")


def _read_oldest_first(paths: tuple[Path, ...], options: ReadOptions) -> list[Message]:
    files, skip_reasons = find_chats(paths, options)
    messages_by_id = {message.id: message for file in files for message in file}
    accounts = sorted((account for file in files for account in file.accounts), key=lambda account: account.named_at)
    messages = list(rename_authors(messages_by_id.values(), {account.id: account.author for account in accounts}))
    print_import_warnings(files, skip_reasons)
    if all(message.sent_at for message in messages):
        return sorted(messages, key=lambda message: message.sent_at)
    print_diagnostic("Not every row has a timestamp, so the file's order is taken as oldest first.")
    return messages


def _show_report(
    report: Report, names: Mapping[str, str], message_counts: Counter[str], confusions: list[tuple[str, int]]
) -> None:
    print_lines(
        f"Tested on the newest {report.messages:,} of {message_counts.total():,} messages by {len(names):,} members.",
        f"Top-1               {report.top1:6.1%}",
        f"Top-3               {report.top3:6.1%}",
        f"Most active member  {report.baseline:6.1%}  (the baseline: always naming them)",
        f"Calibration error   {report.calibration_error:6.3f}",
        f"Confident           {report.confident:6.1%}  (and then right: {report.right_when_confident:.1%})",
        "",
    )
    author_results = [
        (author, *report.per_author[author])
        for author, _ in message_counts.most_common()
        if author in report.per_author
    ]
    rows = [
        (names[author], f"{tested_count:,}", f"{correct_count / tested_count:.0%}")
        for author, correct_count, tested_count in author_results[:_MAX_AUTHOR_COUNT]
    ]
    print_table(("Writer", "Tested", "Right"), rows, align="<>>")
    if len(author_results) > _MAX_AUTHOR_COUNT:
        print_lines(f"…and {len(author_results) - _MAX_AUTHOR_COUNT:,} more, whom --json lists.")
    if confusions:
        print_lines("", "Most often mistaken:", *(f"{count:6,}  {pair}" for pair, count in confusions))


def _serialize_report(report: Report, names: Mapping[str, str], message_counts: Counter[str]) -> dict[str, object]:
    author_rows = []
    for author, count in message_counts.most_common():
        correct_count, tested_count = report.per_author.get(author, (0, 0))
        metrics = {
            "messages": count,
            "tested": tested_count,
            "right": correct_count,
            "accuracy": correct_count / tested_count if tested_count else None,
        }
        author_rows.append({"author": author, "name": names[author], **metrics})
    return {
        "messages": message_counts.total(),
        "tested": report.messages,
        "top1": report.top1,
        "top3": report.top3,
        "baseline": report.baseline,
        "calibration_error": report.calibration_error,
        "confident": report.confident,
        "right_when_confident": report.right_when_confident,
        "writers": author_rows,
        "confusions": [
            {"author": author, "taken_for": other, "count": confusion_count}
            for author, other, confusion_count in report.confusions
        ],
    }
