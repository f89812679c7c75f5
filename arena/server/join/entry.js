// An entry from what was pasted or chosen, as `Entry.load` would read it, and its zip file.

import { joined, utf8 } from "./bytes.js";

export const LIVE = { kind: "live", spec: "", files: new Map() };
const MAX_FILES = 2000;

export function pasted(text) {
  if (!text.trim()) throw new Error("paste your entry, or choose its files");
  const [, kind, spec] = text.trim().match(/^(builtin|llm):(\S+)$/) ?? [];
  if (kind) return { kind, spec, files: new Map() };
  return { kind: "code", spec: "agent.py", files: new Map([["agent.py", utf8(text)]]) };
}

/** Return chosen files by their path in the entry. Hidden ones, such as `.env`, stay behind. */
export function byPath(chosen) {
  const path = (file) => file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;
  const kept = chosen.filter((file) => !/(^|\/)(\.|(__pycache__|venv)\/)/.test(path(file)));
  return new Map(kept.map((file) => [path(file), file]));
}

export async function uploaded(chosen, megabytes) {
  const size = [...chosen.values()].reduce((sum, file) => sum + file.size, 0);
  if (size > megabytes * 2 ** 20 || chosen.size > MAX_FILES) {
    throw new Error(
      `an entry may have ${megabytes} MiB in ${MAX_FILES} files: leave out what it does not need`,
    );
  }
  const files = new Map();
  for (const [path, file] of chosen) {
    const content = await file.arrayBuffer().catch(() => {
      throw new Error(`${path} has changed since you chose it: choose it again`);
    });
    files.set(path, new Uint8Array(content));
  }
  const [[first, file]] = chosen;
  const spec = files.size === 1 && !file.webkitRelativePath ? first : "";
  if (/\.zip$/i.test(spec))
    throw new Error("unpack that archive, and choose its folder or its files");
  // The host refuses a model's file that names another model than this finds.
  const toml = /\.toml$/i.test(spec) ? await file.text() : "";
  const model = !/^provider\s*=/m.test(toml) && toml.match(/^model\s*=\s*["'](?:llm:)?(.+?)["']/m);
  return model ? { kind: "llm", spec: model[1], files } : { kind: "code", spec, files };
}

/** The host could not tell, and must not see, that a file holds the entrant's own key. */
export function checkNoKey({ files }, key) {
  for (const [name, bytes] of files) {
    if (key.isIn(new TextDecoder("latin1").decode(bytes))) {
      throw new Error(
        `${name} holds your signing key, and an entry can become public: take it out`,
      );
    }
  }
}

const CRC = Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});

function crc32(bytes) {
  let crc = -1;
  for (let i = 0; i < bytes.length; i++) crc = (crc >>> 8) ^ CRC[(crc ^ bytes[i]) & 255];
  return ~crc;
}

const short = (...numbers) => numbers.flatMap((n) => [n & 255, (n >>> 8) & 255]);
const long = (...numbers) => numbers.flatMap((n) => short(n, n >>> 16));

/** An ordinary zip file, with nothing compressed, and `KIND:SPEC` as its comment. */
export function zip({ kind, spec, files }) {
  const [members, directory] = [[], []];
  let offset = 0;
  for (const [path, content] of files) {
    const name = utf8(path);
    const described = [
      ...short(20, 0x800, 0, 0, 0x21), // version 2.0, a UTF-8 name, stored, on 1980-01-01
      ...long(crc32(content), content.length, content.length),
      ...short(name.length, 0),
    ];
    const header = joined([long(0x04034b50), described, name]);
    members.push(header, content);
    directory.push(long(0x02014b50), short(20), described, short(0, 0, 0), long(0, offset), name);
    offset += header.length + content.length;
  }
  const [listing, comment] = [joined(directory), utf8(`${kind}:${spec}`)];
  const end = [long(0x06054b50), short(0, 0, files.size, files.size), long(listing.length, offset)];
  return joined([...members, listing, ...end, short(comment.length), comment]);
}
