// Bytes, and the ways of spelling them.

export const utf8 = (text) => new TextEncoder().encode(text);
export const hex = (bytes) => Array.from(bytes, (b) => b.toString(16).padStart(2, "0")).join("");
export const fromHex = (text) => Uint8Array.from(text.match(/../g), (pair) => parseInt(pair, 16));
export const randomHex = () => hex(crypto.getRandomValues(new Uint8Array(32)));
export const base64 = (bytes) => btoa(Array.from(bytes, (b) => String.fromCharCode(b)).join(""));
export const fromBase64 = (text) => Uint8Array.from(atob(text), (c) => c.charCodeAt(0));

export function joined(parts) {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  parts.reduce((at, part) => (whole.set(part, at), at + part.length), 0);
  return whole;
}

/** Order text by code point, as Python does. JavaScript's own order differs beyond U+FFFF. */
export function byCodePoint(a, b) {
  const [left, right] = [hex(utf8(a)), hex(utf8(b))];
  return left < right ? -1 : Number(left > right);
}
