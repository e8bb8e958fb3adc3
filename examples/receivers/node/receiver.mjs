// Run: WEBHOOK_SECRET=whsec_... node receiver.mjs
import { createHmac, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

const secret = process.env.WEBHOOK_SECRET ?? "";
if (!secret) throw new Error("Set WEBHOOK_SECRET to the subscription's secret");

/** @param {string} header @param {Buffer} body the raw bytes, not re-serialized JSON */
function isSignatureValid(header, body) {
  const timestamp = header.match(/^t=(\d+),/)?.[1];
  if (!timestamp || Math.abs(Date.now() / 1000 - Number(timestamp)) > 300) return false;
  const expected = createHmac("sha256", secret).update(`${timestamp}.`).update(body).digest();
  // During a rotation there is a v1 for each active secret.
  const signatures = header.match(/(?<=,v1=)[0-9a-f]{64}/g) ?? [];
  return signatures.some((hex) => timingSafeEqual(Buffer.from(hex, "hex"), expected));
}

createServer(async (request, response) => {
  const { headers } = request;
  if (!(Number(headers["content-length"]) <= 2 ** 21)) return response.writeHead(413).end();
  const body = await buffer(request).catch(() => Buffer.alloc(0));
  // X-Webhook-Signature, or <Brand>-Signature in the object format.
  const signatureHeaders = Object.keys(headers).filter((name) => name.endsWith("-signature"));
  if (!signatureHeaders.some((name) => isSignatureValid(String(headers[name]), body))) {
    return response.writeHead(400).end("bad signature");
  }

  const event = JSON.parse(body.toString());
  // An event can arrive twice: store it under its id, respond, and do slow work later.
  console.log("verified", event.type, event.id);
  return response.writeHead(204).end();
}).listen(Number(process.env.PORT ?? 3000), "127.0.0.1");
