// The page's course: take the invitation, show where the entrant stands, and hand in the form.

import { LIVE } from "./entry.js";
import { Key } from "./key.js";
import { League, invitation } from "./league.js";
import { $, counted, dates, download, make, ownEntry, sentence } from "./show.js";
import { WAYS } from "./ways.js";

const REFRESH_MS = 60_000;
const radios = $("form").elements.way;
const boards = new Map(); // by window and version
let league;
let windows = [];
let draft = null; // what the entrant has been shown, and may now sign
let edits = 0;
let drawn = "";

const chosen = () => windows.find((window) => window.name === $("window").value);
const typedName = () => $("name").value.trim();
const ownEntryOf = (window) => window.entries.find((entry) => entry.name === typedName());
const needsCommitment = (window) => radios.value === "code" || ownEntryOf(window)?.kind !== "live";

function refuse(field, message) {
  $(`${field}-fault`).textContent = sentence(message);
  $(field)?.setAttribute("aria-invalid", "true");
  if (field !== "page") $(`${field}-fault`).scrollIntoView({ block: "nearest" });
}

function clearFaults() {
  for (const fault of document.querySelectorAll("[id$=-fault]")) fault.textContent = "";
  for (const field of document.querySelectorAll("[aria-invalid]"))
    field.removeAttribute("aria-invalid");
}

async function refresh() {
  windows = await league.windows();
  const earlier = chosen() ?? windows.findLast((window) => window.takes_entries) ?? windows[0];
  $("window").replaceChildren(
    ...windows.map(({ name }) => new Option(name, name, false, name === earlier.name)),
  );
  $("window-field").hidden = windows.length < 2;
  $("page-fault").textContent = "";
  $("public").textContent = `${league.key.public.slice(0, 16)}…`;
  $("unsaved").hidden = league.key.isSaved;
  const window = chosen();
  $("dates").replaceChildren(...(window ? dates(window, league.now()) : []));
  if (window?.entries.length && !drawn) {
    $("name").value ||= window.entries[0].name;
    radios.value = window.entries[0].kind === "live" ? radios.value : "code";
  }
  showForm();
  $("joining").hidden = false;
  await showEntries(window);
}

const refreshQuietly = () => refresh().catch((error) => refuse("page", error.message));

async function showEntries(window) {
  const entries = window?.entries ?? [];
  const state = entries.length ? JSON.stringify(window) : "";
  if (state === drawn) return; // so that an open log stays open
  const version = `${window?.name} ${window?.boards}`;
  if (state && window.boards && !boards.has(version))
    boards.set(version, await league.board(window.name));
  const cards = await Promise.all(
    entries.map((entry) => ownEntry(league, window, entry, boards.get(version))),
  );
  $("entries").replaceChildren(...cards);
  drawn = state;
}

function showForm() {
  const window = chosen();
  const mayAct =
    window && (window.takes_entries || window.entries.some(({ kind }) => kind === "live"));
  const offered = Object.keys(WAYS).filter((way) => mayAct && WAYS[way].isOffered(window));
  $("form").hidden = !offered.length;
  $("closed").hidden = offered.length > 0 || window?.entries.length > 0;
  if (!offered.length) return;
  if (!offered.includes(radios.value)) [radios.value, draft] = [offered[0], null];
  for (const way of Object.keys(WAYS)) {
    $(`${way}-way`).hidden = !offered.includes(way);
    $(`${way}-field`).hidden = way !== radios.value;
  }
  $("ways").hidden = offered.length < 2;
  $("form-title").textContent = window.entries.length ? "Post or enter again" : "Your entry";
  const invited = window.admitted || window.entries.length > 0;
  $("invitation-field").hidden = invited;
  const spent = !invited && invitation.get();
  $("invitation-fault").textContent = spent
    ? "That invitation is unknown, or another key has used it. If the key is yours, load it."
    : "";
  WAYS[radios.value].prepare(window, ownEntryOf(window));
  $("preview").replaceChildren(...(draft?.preview ?? []));
  if (!$("go").disabled) showButton(window);
}

function showButton(window) {
  const [first, own] = [!draft && WAYS[radios.value].first?.(window), ownEntryOf(window)];
  const signs = radios.value === "code" ? "Sign and enter" : `Sign and post for ${window.next.day}`;
  $("go").textContent = first || (draft?.doubtful ? "Enter it anyway" : signs);
  $("again").hidden = !draft?.doubtful;
  $("go").classList.toggle("primary", !draft?.doubtful);
  const replaces = own ? `It replaces the entry ${own.name}. ` : "";
  const cost = needsCommitment(window)
    ? `${replaces}You have ${window.commitments_left} of ${counted(window.commitments, "commitment")} left, and this takes one.`
    : `You have ${counted(own.posts_left, "post")} left for this bar. The last one counts.`;
  $("cost").textContent = first ? "" : cost;
}

function forgetDraft() {
  [draft, edits] = [null, edits + 1];
  showForm();
}

/** Return the field that is at fault and why, as far as the page can tell by itself. */
function objection(window) {
  if (!window.admitted && needsCommitment(window)) {
    return [
      "invitation",
      "you need an invitation that is still unused, or the key that used yours",
    ];
  }
  if (!typedName()) return ["name", "choose a name"];
  if (!/^[A-Za-z0-9][\w.-]{0,63}$/.test(typedName())) {
    const rule =
      "use up to 64 letters (A to Z), digits, dots, dashes and underscores, starting with a letter or digit";
    return ["name", `“${typedName()}” cannot be a name: ${rule}`];
  }
  if (radios.value === "code" && !/^[1-9]\d{0,11}$/.test($("trials").value)) {
    return ["trials", "give a whole number, of 1 or more"];
  }
}

async function handIn(window, way) {
  const [name, commits, trials] = [typedName(), needsCommitment(window), $("trials").value];
  if (!draft) {
    const before = edits;
    const read = await WAYS[way].read(league, window);
    if (edits !== before) return; // it is no longer what the form holds
    if (read.preview) return void (draft = read);
    draft = read;
  }
  const { entry = LIVE, weights } = draft;
  if (commits) await league.commit(window.name, name, entry, BigInt(weights ? 1 : trials));
  if (weights) await league.post(window.name, name, window.next.bar, weights);
  draft = null;
  const title = weights ? `${name} has posted for ${window.next.day}.` : `${name} is entered.`;
  const advice = league.key.isSaved ? "" : " Your key is the only way back to this name.";
  $("done").replaceChildren(
    make("strong", title),
    ` This browser has checked the host's receipt.${advice}`,
  );
  if (advice) $("done").append(Object.assign(make("button", "Save it now"), { onclick: saveKey }));
  $("done").hidden = false;
}

function saveKey() {
  download("entrant.key", league.key.file());
  $("unsaved").hidden = true;
}

async function submit(event) {
  event.preventDefault();
  const [window, way] = [chosen(), radios.value];
  clearFaults();
  let fault = objection(window);
  if (fault) return refuse(...fault);
  $("done").hidden = $("again").hidden = $("go").disabled = true;
  $("cost").textContent =
    way === "code" && !draft ? "Working. A dry run can take a minute or two." : "Working…";
  try {
    await handIn(window, way);
  } catch ({ message }) {
    const named = /^(the name |this entry's name)/.test(message) && "name";
    fault = [named || way, message];
  }
  await refreshQuietly();
  $("go").disabled = false;
  showForm();
  if (fault) refuse(...fault);
  $($("done").hidden ? "go" : "done").focus();
}

async function loadKey({ target }) {
  clearFaults();
  try {
    const loaded = await Key.from(await target.files[0].slice(0, 1024).text());
    if (loaded.public !== league.key.public && league.key.isUsed && !league.key.isSaved) {
      throw new Error(
        "this browser's key has been used to enter, and would be lost: save it first",
      );
    }
    loaded.adopt();
    league.key = loaded;
    $("done").hidden = true;
    $("weights").replaceChildren();
    await refresh();
  } catch (error) {
    refuse("key", error.message);
  }
  target.value = "";
}

/** Move the invitation out of the address, where history, bookmarks and sharing would keep it. */
function takeInvitation() {
  if (!location.hash.startsWith("#invitation=")) return;
  invitation.set(location.hash);
  history.replaceState(null, "", location.pathname);
}

async function start() {
  if (!isSecureContext) return void ($("insecure").hidden = false);
  try {
    league = new League(await Key.own());
  } catch {
    return refuse(
      "page",
      "this browser cannot make or keep an Ed25519 key: update it, and let this site store data",
    );
  }
  takeInvitation();
  $("form").onsubmit = submit;
  // Enter, pressed to move on from a field, must not sign half a form.
  $("form").onkeydown = ({ key, target }) =>
    key !== "Enter" || !target.matches("input:not([type=file])");
  $("again").onclick = () => {
    forgetDraft();
    $("go").click();
  };
  $("go").onclick = ({ detail }) => detail < 2; // a double click must not sign an unread preview
  $("form").oninput = ({ target }) => {
    clearFaults();
    if (target.id === "name" || target.id === "trials") return showForm(); // a dry run still holds
    if (target.id !== "invitation") return forgetDraft();
    invitation.set(target.value);
    if (invitation.get().length >= 32) refreshQuietly();
  };
  $("window").onchange = () => {
    forgetDraft();
    refreshQuietly();
  };
  $("load-key").onchange = loadKey;
  $("save-key").onclick = saveKey;
  addEventListener("hashchange", () => {
    takeInvitation();
    refreshQuietly();
  });
  // Another tab has loaded a key, and this one must not go on signing with the old.
  addEventListener("storage", ({ key }) => key === "arena-key" && location.reload());
  document.onvisibilitychange = () => document.hidden || refreshQuietly();
  setInterval(document.onvisibilitychange, REFRESH_MS);
  await refreshQuietly();
}

start();
