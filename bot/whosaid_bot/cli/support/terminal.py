"""Terminal output: results on standard output, diagnostics on standard error, and control characters escaped."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_unprintable(text: str) -> str:
    """Return `text` with control characters replaced by Unicode escapes, which are also valid in a JSON string."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def format_count(count: int, noun: str) -> str:
    """Return a number with its noun, such as "1 file" or "2,000 files"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def print_lines(*lines: str) -> None:
    """Print `lines` to standard output, with control characters escaped."""
    sys.stdout.write("".join(escape_unprintable(line) + "\n" for line in lines))


def print_json(value: object) -> None:
    """Print a value as one line of JSON."""
    print_lines(json.dumps(value, ensure_ascii=False))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], *, align: str) -> None:
    """Print a table aligned by display width, omitting empty columns. `align` has one `<` or `>` per column."""
    from rich.cells import cell_len

    padded_columns = []
    for (title, *cells), alignment in zip(zip(header, *rows, strict=True), align, strict=True):
        if any(cells):
            escaped_cells = [escape_unprintable(cell) for cell in (title, *cells)]
            width = max(map(cell_len, escaped_cells))
            cells_with_padding = ((cell, " " * (width - cell_len(cell))) for cell in escaped_cells)
            padded_columns.append(
                [cell + padding if alignment == "<" else padding + cell for cell, padding in cells_with_padding]
            )
    print_lines(*("  ".join(row).rstrip() for row in zip(*padded_columns, strict=True)))


def print_diagnostic(text: str) -> None:
    """Print `text` to standard error, with control characters escaped."""
    click.echo(escape_unprintable(text), err=True)


def confirm_or_abort(prompt: str) -> None:
    """Show the yes/no `prompt`, and raise `click.Abort` unless the answer is yes."""
    click.confirm(escape_unprintable(prompt), abort=True, err=True)


@contextmanager
def show_progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yield a callback that sets the completed amount out of `total`.

    The bar is drawn only if standard error is a TTY.
    """
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as progress_display:
        task = progress_display.add_task(description, total=total)
        yield lambda completed: progress_display.update(task, completed=completed)
