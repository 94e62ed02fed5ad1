"""Runs OCR in a child process, so that its CPU time, memory and crashes do not affect the bot.

The child runs this module. It does not use `multiprocessing`, which would import a host bot's main script again. Each
request (an image file) and each response (UTF-8 text) is a four-byte length followed by the content.
"""

import asyncio
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import AsyncExitStack, suppress

from whosaid_bot.errors import WhosaidError
from whosaid_bot.features.spam.rules.image_decoding import UnreadableImageError
from whosaid_bot.features.spam.rules.ocr import TextRecognizer

_TIMEOUT_SECONDS = 60
_LENGTH_BYTES = 4
_NICENESS = 10


class OcrError(WhosaidError):
    """The worker process could not start, exited or timed out."""


class OcrWorker:
    """One child process, which starts on first use and again after a failure."""

    def __init__(self, exit_stack: AsyncExitStack) -> None:
        self._process: Process | None = None
        exit_stack.push_async_callback(self._stop_process)

    async def recognize(self, data: bytes) -> str:
        """Return the text in the image file `data`. Calls must not overlap."""
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                return await self._exchange(data)
        except BaseException as error:
            # After a cancellation too, or the next call would receive this call's response.
            await self._stop_process()
            if isinstance(error, OSError | EOFError):
                raise OcrError("The OCR process exited or timed out. It needs about 400 MB of memory.") from None
            raise

    async def _exchange(self, data: bytes) -> str:
        if self._process is None or self._process.returncode is not None:
            self._process = await _start_process()
        assert self._process.stdin and self._process.stdout
        self._process.stdin.writelines([len(data).to_bytes(_LENGTH_BYTES), data])
        await self._process.stdin.drain()
        length = int.from_bytes(await self._process.stdout.readexactly(_LENGTH_BYTES))
        return (await self._process.stdout.readexactly(length)).decode()

    async def _stop_process(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


async def _start_process() -> Process:
    # The child decodes untrusted files, so it receives neither the token nor the key.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("DISCORD_", "WHOSAID_"))}
    environment |= {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        env=environment,
        start_new_session=True,
    )


def _serve_requests() -> None:
    """Answer requests until standard input closes, which also happens if the bot is killed."""
    if sys.platform != "win32":
        os.nice(_NICENESS)
    # Whatever the libraries print goes to standard error instead of corrupting a response.
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    recognizer = TextRecognizer()
    while header := sys.stdin.buffer.read(_LENGTH_BYTES):
        try:
            response = recognizer.recognize(sys.stdin.buffer.read(int.from_bytes(header))).encode()
        except UnreadableImageError:
            response = b""
        responses.write(len(response).to_bytes(_LENGTH_BYTES) + response)
        responses.flush()


if __name__ == "__main__":
    _serve_requests()
