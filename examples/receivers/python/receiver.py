# Run: WEBHOOK_SECRET=whsec_... python3 receiver.py
import hmac
import json
import os
import re
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = os.environ.get("WEBHOOK_SECRET", "").encode()
if not SECRET:
    raise SystemExit("Set WEBHOOK_SECRET to the subscription's secret")


def is_signature_valid(header: str, body: bytes) -> bool:
    """The body is the raw bytes, not re-serialized JSON."""
    timestamp = re.match(r"t=([0-9]{1,12}),", header)
    if not timestamp or abs(time.time() - int(timestamp[1])) > 300:
        return False
    expected = hmac.new(SECRET, f"{timestamp[1]}.".encode() + body, "sha256").hexdigest()
    # During a rotation there is a v1 for each active secret.
    return any(hmac.compare_digest(v1, expected) for v1 in re.findall(r",v1=([0-9a-f]{64})", header))


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > 2**21:
            return self.send_error(413)
        body = self.rfile.read(int(length))
        # X-Webhook-Signature, or <Brand>-Signature in the object format.
        signatures = [value for name, value in self.headers.items() if name.lower().endswith("-signature")]
        if not any(is_signature_valid(header, body) for header in signatures):
            return self.send_error(400, "bad signature")

        event = json.loads(body)
        # An event can arrive twice: store it under its id, respond, and do slow work later.
        print("verified", event["type"], event["id"], flush=True)
        self.send_response(204)
        self.end_headers()


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # deliveries come in bursts


Server(("127.0.0.1", int(os.environ.get("PORT", "3000"))), Receiver).serve_forever()
