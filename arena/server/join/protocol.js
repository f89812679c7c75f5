// What an entrant hashes and signs, and the check of a receipt, as docs/protocol.md has them.
// Every digest is worked out here, from what the entrant sees: none is taken from the server.

import { blake3 } from "./blake3.js";
import { byCodePoint, fromBase64, fromHex, hex, joined, randomHex, utf8 } from "./bytes.js";

/** The ledger's JSON. A BigInt is an integer, and a number is a float, spelt as Python does. */
export function canonical(value) {
  if (typeof value === "bigint") return String(value);
  if (typeof value === "number") return float(value);
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  const keys = Object.keys(value).sort(byCodePoint);
  return `{${keys.map((key) => `${canonical(key)}:${canonical(value[key])}`)}}`;
}

function float(number) {
  if (!Number.isFinite(number)) throw new Error("every number must be finite");
  if (Object.is(number, -0)) return "-0.0";
  const power = Number(number.toExponential().split("e")[1]);
  if (power < -4 || power >= 16) return number.toExponential().replace(/e(.)(\d)$/, "e$10$2");
  return Number.isInteger(number) ? `${number}.0` : String(number);
}

const salted = (salt, ...parts) => blake3(utf8(canonical(parts)), fromHex(salt));

export function entryDigest({ kind, spec, files }) {
  const prefixed = (bytes) => [fromHex(bytes.length.toString(16).padStart(16, "0")), bytes];
  const named = [...files.keys()]
    .sort(byCodePoint)
    .flatMap((name) => [utf8(name), files.get(name)]);
  return blake3(joined([utf8(kind), utf8(spec), ...named].flatMap(prefixed)));
}

async function signed(league, key, type, fields) {
  const event = { ...fields, entrant: key.public };
  const signature = await key.sign(`arena-entrant-v1\n${league}\n${type}\n${canonical(event)}`);
  return { ...event, signature };
}

export async function commitment(league, key, window, name, entry, trials) {
  const salt = randomHex();
  const digest = salted(salt, "entry", league, window, key.public, entryDigest(entry));
  const fields = { window, name, digest, kind: entry.kind, trials, held: true, carry: false };
  return { salt, event: await signed(league, key, "entry_committed", fields) };
}

/** `time` is the bar's, in ISO 8601 and UTC. */
export async function decision(league, key, window, name, time, weights) {
  const [, seconds, fraction = ""] = time.match(/^(.{19})(?:\.(\d{6}))?/);
  const bar = `${seconds}${fraction && "."}${fraction}Z`;
  const micros = BigInt(Date.parse(`${seconds}Z`)) * 1000n + BigInt(fraction);
  const salt = randomHex();
  const fields = { window, name, bar, digest: salted(salt, "decision", name, micros, weights) };
  return { salt, weights, event: await signed(league, key, "decision_posted", fields) };
}

/** Throw unless the host's key signed a log that holds an event with the payload `sent`. */
export async function checkReceipt({ event, proof, checkpoint }, sent, hostKey) {
  const { seq, time, type, prev, payload } = event;
  const hash = blake3(utf8(["arena-event-v1", seq, time, type, prev, payload].join("\n")));
  const [text, signatures] = checkpoint.split("\n\n");
  const [origin, size, root] = text.split("\n");
  const [, name, verifier] = hostKey.match(/^([^+]+)\+[^+]+\+(.+)$/);
  const raw = fromBase64(verifier).slice(1);
  const key = await crypto.subtle.importKey("raw", raw, "Ed25519", false, ["verify"]);
  const own = signatures.split("\n").filter((line) => line.startsWith(`— ${name} `));
  const checks = own.map((line) =>
    crypto.subtle.verify(
      "Ed25519",
      key,
      fromBase64(line.split(" ")[2]).slice(4),
      utf8(`${text}\n`),
    ),
  );
  const reached = await rootOf(fromHex(hash), seq, Number(size), proof.map(fromBase64));
  const isOurs = payload === sent && hash === event.hash;
  const isLogged = origin === name && reached === hex(fromBase64(root));
  if (!(isOurs && isLogged && (await Promise.all(checks)).includes(true))) {
    throw new Error("the host's receipt does not prove that it took this: tell the host");
  }
}

/** Follow an inclusion proof of RFC 6962, and return the root, or null if it does not fit. */
async function rootOf(leaf, index, size, proof) {
  const sha256 = async (...parts) =>
    new Uint8Array(await crypto.subtle.digest("SHA-256", joined(parts)));
  if (!(index < size)) return null;
  let node = await sha256([0], leaf);
  for (let last = size - 1; last > 0; index >>>= 1, last >>>= 1) {
    if ((index ^ 1) > last) continue; // it has no sibling on this level
    const sibling = proof.shift();
    if (!sibling) return null;
    node = await (index & 1 ? sha256([1], sibling, node) : sha256([1], node, sibling));
  }
  return proof.length ? null : hex(node);
}
