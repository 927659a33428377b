"""Runs a command beside a scripted model, which speaks the Anthropic, Responses, Chat and Gemini formats.

    unshare -rn python scripted_model.py SCRIPT LOG COMMAND...

SCRIPT is a JSON list with a step for each request that offers tools: {"say": TEXT}, {"tool": NAME, "args": {...}}, or
{"code": JAVASCRIPT} for Codex. Each such request is added to LOG as one line.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8471  # always free, in a network namespace of its own
URL = f"http://127.0.0.1:{PORT}"
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def _anthropic(step, id):
    if "say" in step:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step["say"]}
    else:
        block = {"type": "tool_use", "id": id, "name": step["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step["args"])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": id, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
    reason = "end_turn" if "say" in step else "tool_use"
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(step, id):
    if "say" in step:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step["say"]}]}
    else:
        code = f'// @exec: {{"yield_time_ms": 120000}}\n{step["code"]}'
        item = {"type": "custom_tool_call", "call_id": id, "namespace": "functions", "name": "exec", "input": code}
    return [
        {"type": "response.created", "response": {"id": id}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": id}},
    ]


def _chat(step, id):
    if "say" in step:
        delta, reason = {"content": step["say"]}, "stop"
    else:
        function = {"name": step["tool"], "arguments": json.dumps(step["args"])}
        delta, reason = {"tool_calls": [{"index": 0, "id": id, "type": "function", "function": function}]}, "tool_calls"
    return [{"id": id, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}]}]


def _gemini(step, _id):
    part = {"text": step["say"]} if "say" in step else {"functionCall": {"name": step["tool"], "args": step["args"]}}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


_FORMATS = {"/messages": _anthropic, "/responses": _responses, "/completions": _chat, ":streamGenerateContent": _gemini}


class _Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        events = next((each for ending, each in _FORMATS.items() if path.endswith(ending)), None)
        if events is None:
            self.send_error(404)
            return
        step, steps = {"say": "Done."}, self.server.steps
        if body.get("tools") or any(item.get("tools") for item in body.get("input", ())):  # else a title or a summary
            with self.server.log.open("a") as log:
                print(json.dumps(body), file=log)
            step = steps.pop(0) if steps else step
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events(step, f"step_{len(steps)}"):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def main(script, log, *command):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == [], "not isolated"
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    server = ThreadingHTTPServer(("127.0.0.1", PORT), _Model)
    server.steps, server.log = json.loads(Path(script).read_text()), Path(log)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
