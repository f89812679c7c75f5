// What the page shows. Every string goes in as text: nothing here, or elsewhere, parses markup.

export const $ = (id) => document.getElementById(id);

/** Make an element from `tag.class.class`. Children that are null or false are left out. */
export function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export const notice = (tone, title, text) =>
  make(`div.notice.${tone}`, make("strong", title), " ", text);
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => Number((share * 100).toPrecision(15));
export const postsWeights = (window) => String(window.post_columns) === "symbol,weight";

/** The server's messages start in lower case, and may start with a name, whose case matters. */
export function sentence(text) {
  const opened = /^[a-z]+[ :]/.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
  return /[.?!]$/.test(opened) ? opened : `${opened}.`;
}

export function localTime(time) {
  const day = { weekday: "short", day: "numeric", month: "short" };
  const hour = { hour: "numeric", minute: "2-digit", timeZoneName: "short" };
  return new Date(time).toLocaleString(undefined, { ...day, ...hour });
}

function fromNow(time, now) {
  const minutes = Math.floor((Date.parse(time) - now) / 60_000);
  if (minutes < 120) return minutes < 1 ? "in under a minute" : `in ${counted(minutes, "minute")}`;
  return minutes < 48 * 60
    ? `in ${Math.floor(minutes / 60)} hours`
    : `in ${Math.floor(minutes / 1440)} days`;
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(make("a"), { href, download: name }).click();
}

export function dates(window, now) {
  const tile = (label, value, note) =>
    make("div", make("dt", label), make("dd.figure", value), make("dd", note));
  const { deadline, next, takes_entries: open } = window;
  const tiles = [];
  if (open && deadline)
    tiles.push(tile("Entries close", localTime(deadline), fromNow(deadline, now)));
  if (open && !deadline && !next)
    tiles.push(tile("Entries close", "When the host says", "It has no deadline"));
  if (next)
    tiles.push(
      tile("Next cutoff", localTime(next.cutoff), `${fromNow(next.cutoff, now)}, for ${next.day}`),
    );
  return tiles;
}

export function posted(window, weights) {
  const rows = Object.entries(weights);
  if (!rows.length && postsWeights(window)) return make("p.small", "Everything in cash.");
  const figure = (value) =>
    postsWeights(window) ? `${percent(value)}%` : [value].flat().join("  ");
  const items = rows.map(([symbol, value]) =>
    make("div", make("dt", symbol), make("dd", figure(value))),
  );
  return make(Array.isArray(rows[0]?.[1]) ? "dl.posted.wide" : "dl.posted", ...items);
}

export const printed = (log) =>
  log ? make("pre.verbatim", log) : make("p.note", "It printed nothing.");

export function dryRun({ ok, faults, log }) {
  const verdict = ok
    ? notice(
        "pass",
        "The dry run passed.",
        "It ran twice in the sandbox, on stand-in data, and broke no rule. It is not entered yet.",
      )
    : notice("fail", "The dry run failed.", faults.join(" "));
  return [verdict, printed(log)];
}

function receipt(kept) {
  const { seq, time, type, hash } = kept.event;
  const what = type === "entry_committed" ? "entry" : "latest post";
  const save = make("button", "Save");
  save.ariaLabel = `Save the receipt for your ${what}`;
  save.onclick = () => download(`receipt-${seq}.json`, JSON.stringify(kept, null, 2));
  const text = `Receipt for your ${what}: event ${seq}, ${localTime(time / 1000)}, `;
  return make("div.receipt", make("p.note", text, make("code", hash.slice(0, 12))), save);
}

function place({ cancelled }, board, name) {
  if (cancelled) return make("p", make("strong", "This window was cancelled."), " ", cancelled);
  const row = board?.rows.find((each) => each.name === name);
  if (!row) return make("p", "It is entered, and waits for its first board.");
  const link = Object.assign(make("a", "Its page"), { href: `entry-${name}.html` });
  const where = row.place
    ? `Place ${row.place} on the latest board.`
    : "No place on the latest board.";
  return make(
    "p",
    make("strong", where),
    " ",
    !row.place && `${(row.reasons ?? []).join(" ")} `,
    link,
  );
}

function ownLog(league, window, name) {
  const summary = make("summary", "Its log, which only you and the host can read");
  const details = make("details", summary);
  details.ontoggle = async () => {
    if (!details.open) return;
    const refused = (error) => make("p.fault", sentence(error.message));
    details.replaceChildren(summary, await league.log(window.name, name).then(printed, refused));
  };
  return details;
}

export async function ownEntry(league, window, entry, board) {
  const receipts = await league.receipts(window.name, entry);
  const coming = entry.kind === "live" && window.next;
  return make(
    "article.own",
    make("h2", entry.name, make("span.muted", `entered ${localTime(entry.time)}`)),
    place(window, board, entry.name),
    coming && make("h3", `${entry.posted ? "Posted" : "Nothing is posted"} for ${coming.day}`),
    coming && entry.posted && posted(window, entry.posted),
    coming &&
      !entry.posted &&
      postsWeights(window) &&
      make("p.note", "With no post, it keeps what it holds."),
    entry.has_run && entry.kind !== "live" && ownLog(league, window, entry.name),
    ...receipts.map(receipt),
  );
}
