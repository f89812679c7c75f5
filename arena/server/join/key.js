// The entrant's Ed25519 key. It is kept in this browser as the command line's file has it.

import { fromBase64, fromHex, hex, randomHex, utf8 } from "./bytes.js";

const PKCS8 = "302e020100300506032b657004220420"; // what RFC 8410 puts before the 32 secret bytes

export class Key {
  #secret;
  #signer;

  /** Return this browser's key, which is made on first use. */
  static own() {
    localStorage["arena-key"] ??= randomHex();
    return Key.from(localStorage["arena-key"]);
  }

  static async from(text) {
    const secret = text.replace(/[\s\0\ufffd]/g, "").toLowerCase(); // it may be UTF-16
    if (!/^[0-9a-f]{64}$/.test(secret)) {
      throw new Error("that file is not a key: expected 64 hexadecimal digits");
    }
    const key = new Key();
    key.#secret = secret;
    key.#signer = await crypto.subtle.importKey("pkcs8", fromHex(PKCS8 + secret), "Ed25519", true, [
      "sign",
    ]);
    const { x } = await crypto.subtle.exportKey("jwk", key.#signer);
    key.public = hex(fromBase64(x.replaceAll("-", "+").replaceAll("_", "/")));
    return key;
  }

  async sign(text) {
    return hex(new Uint8Array(await crypto.subtle.sign("Ed25519", this.#signer, utf8(text))));
  }

  isIn(text) {
    return new RegExp(this.#secret, "i").test(text.replaceAll("\0", ""));
  }

  /** Return the text of its file, and note that the entrant has one. */
  file() {
    localStorage["arena-key-saved"] = this.public;
    return `${this.#secret}\n`;
  }

  get isSaved() {
    return localStorage["arena-key-saved"] === this.public;
  }

  /** Say whether losing it would lose a name, here or in another league at this site. */
  get isUsed() {
    return localStorage["arena-key-used"] === this.public;
  }

  markUsed() {
    localStorage["arena-key-used"] = this.public;
  }

  /** Make a key that came from a file this browser's. */
  adopt() {
    localStorage["arena-key"] = this.file().trim();
  }
}
