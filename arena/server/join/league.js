// The league's server, as one entrant uses it.

import { base64 } from "./bytes.js";
import { zip } from "./entry.js";
import { canonical, checkReceipt, commitment, decision } from "./protocol.js";

const INVITATION = `arena-invitation ${location.pathname}`;
const JSON_BODY = { "content-type": "application/json" };
const LARGE = 2 ** 20; // bytes, from which an entry travels as the body

export const invitation = {
  get: () => localStorage[INVITATION],

  /** Keep a link's code, or a bare one, for as long as it takes to enter. */
  set(text) {
    const code = text.trim().split("#invitation=").at(-1);
    localStorage[INVITATION] = code.replace(/[^\w-]/g, "").slice(0, 64);
  },
};

/** A refusal by the server, or no answer from it, when `status` is 0. */
class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function call(route, { query = {}, ...options } = {}) {
  const url = new URL(`../api/${route}`, location.href);
  url.search = new URLSearchParams(query);
  const method = "body" in options ? "POST" : "GET";
  const reply = await fetch(url, { method, cache: "no-store", ...options }).catch(() => null);
  const answer = await reply?.json().catch(() => null);
  if (reply?.ok && answer) return answer;
  if (answer?.error) throw new Refusal(answer.error, reply.status);
  if (reply?.status === 413)
    throw new Refusal("that is more than the host's proxy lets through", 413);
  throw new Refusal("the league's server gave no answer: check your connection, and try again", 0);
}

export class League {
  #ahead = 0; // the server's clock less this device's, in milliseconds
  #unanswered = {};

  constructor(key) {
    this.key = key;
  }

  now() {
    return Date.now() + this.#ahead;
  }

  async #setClock() {
    const { id, now } = await call("clock");
    [this.id, this.#ahead] = [id, Date.parse(now) - Date.now()];
  }

  #invited() {
    return invitation.get() ? { authorization: `Bearer ${invitation.get()}` } : {};
  }

  /** Call a route that answers only an entrant. */
  async #ask(route, options = {}) {
    const attempt = async () => {
      const seconds = Math.floor(this.now() / 1000);
      const signature = await this.key.sign(`arena-request-v1\n${this.id}\n${route}\n${seconds}`);
      const caller = { "arena-entrant": `${this.key.public} ${seconds} ${signature}` };
      return call(route, {
        ...options,
        headers: { ...options.headers, ...caller, ...this.#invited() },
      });
    };
    if (!this.id) await this.#setClock();
    return attempt().catch((error) => {
      if (error.status !== 401) throw error;
      return this.#setClock().then(attempt);
    });
  }

  async windows() {
    const { key, now, windows } = await this.#ask("entrant");
    [this.hostKey, this.#ahead] = [key, Date.parse(now) - Date.now()];
    return windows;
  }

  board(window) {
    return call("board", { query: { window } });
  }

  async log(window, name) {
    return (await this.#ask("entrant/log", { query: { window, name } })).log;
  }

  async checkWeights(window, weights) {
    await this.#ask("drafts", {
      query: { window },
      body: canonical({ weights }),
      headers: JSON_BODY,
    });
  }

  async readTable(window, body) {
    return (await this.#ask("drafts/table", { query: { window }, body })).weights;
  }

  async dryRun(window, entry) {
    const job = await this.#ask("dry-runs/zip", {
      query: { window },
      body: new Blob([zip(entry)]),
    });
    for (;;) {
      const { report } = await call("dry-runs/report", {
        body: canonical(job),
        headers: JSON_BODY,
      });
      if (report) return report;
    }
  }

  async commit(window, name, entry, trials) {
    // After a lost reply, the same signed request is sent again: a new one would be a new trial.
    const terms = `${this.key.public} ${window} ${name} ${trials}`;
    if (this.#unanswered.entry !== entry || this.#unanswered.terms !== terms) {
      const made = await commitment(this.id, this.key, window, name, entry, trials);
      this.#unanswered = { entry, terms, ...made };
    }
    const { event, salt } = this.#unanswered;
    const archive = zip(entry);
    const request = (text) => canonical({ event, envelope: { salt, archive: text } });
    const [route, body, headers] =
      archive.length > LARGE
        ? ["commitments/zip", new Blob([archive]), { "arena-request": request("") }]
        : ["commitments", request(base64(archive)), JSON_BODY];
    this.key.markUsed();
    const receipt = await call(route, { body, headers: { ...headers, ...this.#invited() } });
    this.#unanswered = {};
    await this.#keep(window, name, receipt, canonical(event));
  }

  async post(window, name, bar, weights) {
    const request = await decision(this.id, this.key, window, name, bar, weights);
    const receipt = await call("decisions", { body: canonical(request), headers: JSON_BODY });
    await this.#keep(window, name, receipt, canonical(request.event));
  }

  #kept(window, name) {
    return JSON.parse(localStorage[`arena-receipts ${this.id} ${window} ${name}`] ?? "{}");
  }

  async #keep(window, name, receipt, sent) {
    await checkReceipt(receipt, sent, this.hostKey);
    const kept = { ...this.#kept(window, name), [receipt.event.type]: receipt };
    localStorage[`arena-receipts ${this.id} ${window} ${name}`] = JSON.stringify(kept);
  }

  /** Return an entry's latest receipt of each type, with any that another device was given. */
  async receipts(window, { name, events }) {
    for (const [type, seq] of Object.entries(events)) {
      if (this.#kept(window, name)[type]?.event.seq >= seq) continue;
      const receipt = await call("receipt", { query: { seq } });
      await this.#keep(window, name, receipt, receipt.event.payload);
    }
    return Object.values(this.#kept(window, name));
  }
}
