// BLAKE3 with 32 bytes of output, plain or keyed, from its specification. WebCrypto lacks it.

import { hex } from "./bytes.js";

const IV = Int32Array.of(
  0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
);
const [CHUNK_START, CHUNK_END, PARENT, ROOT, KEYED] = [1, 2, 4, 8, 16];
const [BLOCK, CHUNK] = [64, 1024];

// The order in which each of the seven rounds takes a block's words.
const PERMUTATION = [2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8];
const ROUNDS = [[...PERMUTATION.keys()]];
while (ROUNDS.length < 7) ROUNDS.push(PERMUTATION.map((i) => ROUNDS.at(-1)[i]));

const state = new Int32Array(16);
const words = new Int32Array(16);
const rotated = (word, bits) => (word >>> bits) | (word << (32 - bits));

function mix(i, j, k, l, x, y) {
  let a = state[i], b = state[j], c = state[k], d = state[l];
  a = (a + b + words[x]) | 0; d = rotated(d ^ a, 16); c = (c + d) | 0; b = rotated(b ^ c, 12);
  a = (a + b + words[y]) | 0; d = rotated(d ^ a, 8); c = (c + d) | 0; b = rotated(b ^ c, 7);
  state[i] = a; state[j] = b; state[k] = c; state[l] = d;
}

/** Fold `words` into the chaining value. No input here has 2^32 chunks. */
function compress(value, counter, length, flags) {
  for (let i = 0; i < 8; i++) state[i] = value[i];
  for (let i = 0; i < 4; i++) state[8 + i] = IV[i];
  state[12] = counter; state[13] = 0; state[14] = length; state[15] = flags;
  for (const m of ROUNDS) {
    mix(0, 4, 8, 12, m[0], m[1]); mix(1, 5, 9, 13, m[2], m[3]);
    mix(2, 6, 10, 14, m[4], m[5]); mix(3, 7, 11, 15, m[6], m[7]);
    mix(0, 5, 10, 15, m[8], m[9]); mix(1, 6, 11, 12, m[10], m[11]);
    mix(2, 7, 8, 13, m[12], m[13]); mix(3, 4, 9, 14, m[14], m[15]);
  }
  for (let i = 0; i < 8; i++) value[i] = state[i] ^ state[i + 8];
}

/** Set `words` to some bytes, little-endian and padded with zeros. */
function load(bytes, start, length) {
  words.fill(0);
  for (let i = 0; i < length; i++) words[i >> 2] |= bytes[start + i] << (8 * (i & 3));
  return words;
}

/** Return the hash in hexadecimal. `key` is 32 bytes. */
export function blake3(bytes, key) {
  const first = key ? load(key, 0, 32).slice(0, 8) : IV;
  const mode = key ? KEYED : 0;

  function subtree(start, end, root) {
    const value = first.slice();
    if (end - start > CHUNK) {
      let half = CHUNK;
      while (2 * half < end - start) half *= 2;
      const [left, right] = [subtree(start, start + half, 0), subtree(start + half, end, 0)];
      words.set(left);
      words.set(right, 8);
      compress(value, 0, BLOCK, mode | PARENT | root);
      return value;
    }
    for (let at = start; at === start || at < end; at += BLOCK) {
      const length = Math.min(BLOCK, end - at);
      const edges = (at === start ? CHUNK_START : 0) | (at + BLOCK >= end ? CHUNK_END | root : 0);
      load(bytes, at, length);
      compress(value, start / CHUNK, length, mode | edges);
    }
    return value;
  }

  const value = subtree(0, bytes.length, ROOT);
  return hex(Uint8Array.from({ length: 32 }, (_, i) => value[i >> 2] >>> (8 * (i & 3))));
}
