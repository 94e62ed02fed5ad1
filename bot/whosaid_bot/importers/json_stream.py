"""Streaming JSON parsing, one array element at a time. Object keys are lower-cased."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ijson

from whosaid_bot.importers.text_file import MalformedFileError, TextFile

MAX_DEPTH = 64


_Events = Iterator[tuple[str, Any]]
_DEPTH_CHANGE = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


class JsonStream:
    """The parser's events for one pass over a file. Tracking lines keeps `file.line` exact, and is slower."""

    def __init__(self, file: TextFile, *, track_lines: bool) -> None:
        self._file = file
        self._chunks = filter(None, file.read_chunks(within_lines=track_lines))
        self._events: _Events = ijson.basic_parse(self, use_float=True)

    def read(self, size: int) -> bytes:
        """Return the next chunk as bytes: the binary file interface that ijson requires."""
        return next(self._chunks, "").encode(errors="replace") if size else b""

    def iter_elements(self) -> Iterator[Any]:
        """Yield each element of the root array."""
        with _translate_json_errors():
            if next(self._events)[0] != "start_array":
                raise MalformedFileError("this is not a JSON array. Export it again.")
            yield from self._iter_array()
            next(self._events, None)  # Fails if anything follows the array.

    def iter_members(self, streamed_key: str) -> Iterator[tuple[str, Any]]:
        """Yield the root object's `(key, value)` pairs. The array under `streamed_key` gives one pair per element."""
        with _translate_json_errors():
            next(self._events)
            for event, name in self._events:
                if event == "end_map":
                    continue  # Reading on fails if anything follows the object.
                key, (event, value) = name.strip().lower(), next(self._events)
                is_streamed = key == streamed_key and event == "start_array"
                for element in self._iter_array() if is_streamed else [self._build_value(event, value)]:
                    yield key, element

    def _iter_array(self) -> Iterator[Any]:
        for event, value in self._events:
            if event == "end_array":
                return
            yield self._build_value(event, value)

    def _build_value(self, event: str, value: Any) -> Any:
        # `ijson.items` can't be given a limit, and takes memory that grows with the square of the depth.
        builder, depth = ijson.ObjectBuilder(), 0
        while True:
            builder.event(event, value.strip().lower() if event == "map_key" else value)
            depth += _DEPTH_CHANGE.get(event, 0)
            if depth > MAX_DEPTH:
                raise MalformedFileError(f"the JSON is nested more than {MAX_DEPTH} deep. Export it again.")
            if depth == 0:
                self._file.end_record()
                return builder.value
            event, value = next(self._events)


def read_json[T](file: TextFile, parse_stream: Callable[[JsonStream], Iterator[T]]) -> Iterator[T]:
    """Yield the results of `parse_stream`. On an error, a second and slower pass finds the line number."""
    try:
        yield from parse_stream(JsonStream(file, track_lines=False))
    except MalformedFileError:
        with file.open_new_pass() as second_pass:
            deque(parse_stream(JsonStream(second_pass, track_lines=True)), maxlen=0)
        raise


@contextmanager
def _translate_json_errors() -> Iterator[None]:
    try:
        yield
    except ijson.JSONError, UnicodeDecodeError:
        # The parser's own message quotes the text around the error, which may be private.
        raise MalformedFileError("the JSON is broken or cut short here. Mend it, or export it again.") from None
