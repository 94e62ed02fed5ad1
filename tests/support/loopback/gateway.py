"""A fake Discord gateway that supports sharding, disconnection, resuming and rejected connections."""

import asyncio
import json
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

TOKEN = "loopback-token"

DISPATCH, HEARTBEAT, IDENTIFY, RESUME = 0, 1, 2, 6
REQUEST_MEMBERS, INVALID_SESSION, HELLO, HEARTBEAT_ACK = 8, 9, 10, 11


@dataclass
class GatewaySession:
    shard: list
    outbox: asyncio.Queue | None
    """Frames to send, or a close code. None while disconnected."""
    frames: list = field(default_factory=list)

    def handles_guild(self, guild_id):
        return (int(guild_id) >> 22) % self.shard[1] == self.shard[0]

    def dispatch(self, event, data):
        self.frames.append(json.dumps({"op": DISPATCH, "t": event, "s": len(self.frames) + 1, "d": data}))
        if self.outbox:
            self.outbox.put_nowait(self.frames[-1])


class Gateway:
    def __init__(self, send_ready, handle_member_request):
        """`send_ready(session_id, session)` dispatches READY and GUILD_CREATE events to a new session."""
        self.identify_payloads = []
        self.resume_payloads = []
        self.connections_to_reject = 0
        """How many of the next connections get an HTTP 503."""
        self.close_on_identify = None
        """A close code to answer every IDENTIFY with, such as 4014."""
        self.member_requests = []
        self._send_ready = send_ready
        self._handle_member_request = handle_member_request
        self._sessions = {}
        self._outboxes = set()

    def dispatch(self, event, data, guild_id):
        for session in self._sessions.values():
            if session.handles_guild(guild_id):
                session.dispatch(event, data)

    def disconnect(self, code=4000):
        """Close every socket with `code`. Later events are buffered until the session resumes."""
        for session in self._sessions.values():
            session.outbox = None
        for outbox in self._outboxes:
            outbox.put_nowait(code)

    def invalidate_sessions(self):
        """Make every shard identify again. Events until then are lost."""
        self._sessions.clear()
        for outbox in self._outboxes:
            outbox.put_nowait(_encode_frame(INVALID_SESSION, False))

    async def handle_connection(self, request):
        if self.connections_to_reject:
            self.connections_to_reject -= 1
            raise web.HTTPServiceUnavailable
        socket = web.WebSocketResponse(timeout=1)
        await socket.prepare(request)
        outbox = asyncio.Queue()
        outbox.put_nowait(_encode_frame(HELLO, {"heartbeat_interval": 41_250}))
        self._outboxes.add(outbox)
        sender = asyncio.create_task(_send_frames(socket, outbox))
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    self._handle_frame(frame.json(), outbox)
        finally:
            self._outboxes.remove(outbox)
            for session in self._sessions.values():
                if session.outbox is outbox:
                    session.outbox = None
            outbox.put_nowait(1000)
            await asyncio.gather(sender, return_exceptions=True)
        return socket

    def _handle_frame(self, frame, outbox):
        data = frame["d"]
        if frame["op"] == HEARTBEAT:
            # discord.py notes a heartbeat's time after sending it, and takes an earlier ACK to be one interval late.
            asyncio.get_running_loop().call_later(0.5, outbox.put_nowait, _encode_frame(HEARTBEAT_ACK, None))
        elif frame["op"] == IDENTIFY:
            self._handle_identify(data, outbox)
        elif frame["op"] == RESUME:
            self._handle_resume(data, outbox)
        elif frame["op"] == REQUEST_MEMBERS:
            self.member_requests.append(data)
            self._handle_member_request(data)

    def _handle_identify(self, data, outbox):
        self.identify_payloads.append(data)
        if code := self.close_on_identify if data["token"] == TOKEN else 4004:
            outbox.put_nowait(code)
            return
        session_id, session = str(len(self.identify_payloads)), GatewaySession(data.get("shard", [0, 1]), outbox)
        # A shard that identifies again will never resume its earlier session.
        self._sessions = {
            key: old_session
            for key, old_session in self._sessions.items()
            if old_session.outbox or old_session.shard != session.shard
        }
        self._sessions[session_id] = session
        self._send_ready(session_id, session)

    def _handle_resume(self, data, outbox):
        self.resume_payloads.append(data)
        session = self._sessions.get(data["session_id"])
        if session is None:
            outbox.put_nowait(_encode_frame(INVALID_SESSION, False))
            return
        for missed_frame in session.frames[data["seq"] or 0 :]:
            outbox.put_nowait(missed_frame)
        session.outbox = outbox
        session.dispatch("RESUMED", {})


def _encode_frame(op, data):
    return json.dumps({"op": op, "t": None, "s": None, "d": data})


async def _send_frames(socket, outbox):
    while isinstance(frame := await outbox.get(), str):
        await socket.send_str(frame)
    # `socket.close()` would drop the connection before the client's close frame, and the client could miss the code.
    await socket.send_frame(frame.to_bytes(2), WSMsgType.CLOSE)
