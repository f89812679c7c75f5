// The three ways to play. Each reads its fields into a draft: `weights` to post, or an `entry` to
// commit. A draft with a `preview` is shown, and signed only at the next press.

import { byPath, checkNoKey, pasted, uploaded } from "./entry.js";
import {
  $,
  counted,
  dryRun,
  make,
  notice,
  percent,
  posted,
  postsWeights,
  sentence,
} from "./show.js";

const EXAMPLE = `def decide(obs):
    """Share the account between the symbols that rose over the last five bars."""
    rose = obs.closes[-1] > obs.closes[-6:][0]
    return {symbol: 1 / len(rose) for symbol, up in zip(obs.symbols, rose) if up}
`;

const inputs = () => [...$("weights").querySelectorAll("input")];

function type(field, text) {
  $(field).value = text;
  $(field).dispatchEvent(new Event("input", { bubbles: true }));
}

function showTotal() {
  const shares = inputs().map((input) => Number(input.value));
  const sum = (numbers) => Number(numbers.reduce((a, b) => a + b, 0).toFixed(4));
  const [long, short] = [sum(shares.filter((s) => s > 0)), -sum(shares.filter((s) => s < 0))];
  const cash = sum([100, -long, short]);
  const rest = cash < 0 ? `${-cash}% borrowed` : `${cash}% in cash`;
  $("total").textContent = `${long}% long, ${short ? `${short}% short, ` : ""}${rest}`;
}

const weights = {
  isOffered: (window) => window.next && postsWeights(window) && window.symbols.length > 0,

  /** What was typed stays, for as long as the symbols do. */
  prepare(window, own) {
    if (String(inputs().map((input) => input.name)) === String(window.symbols)) return;
    const standing = new Map(Object.entries(own?.posted ?? own?.last_played ?? {}));
    const labels = window.symbols.map((name) => {
      const value = standing.has(name) ? percent(standing.get(name)) : "";
      const input = Object.assign(make("input"), {
        type: "number",
        step: "any",
        placeholder: 0,
        name,
        value,
      });
      return make("label", name, input, make("span.muted", "%"));
    });
    $("weights").replaceChildren(...labels);
    showTotal();
  },

  async read(league, window) {
    const unread = inputs().find((input) => input.validity.badInput);
    if (unread) throw new Error(`the weight of ${unread.name} is not a number: write 25 for 25%`);
    if (inputs().every((input) => !input.value)) {
      throw new Error("give a weight for at least one symbol, or 0 to hold only cash");
    }
    const share = (input) => [input.name, Number((input.value / 100).toPrecision(15))];
    const shares = Object.fromEntries(
      inputs()
        .filter((input) => Number(input.value))
        .map(share),
    );
    await league.checkWeights(window.name, shares).catch((error) => {
      // Its advice is for those who write shares, and this form is in percent.
      throw new Error(error.message.replace(/\. Post others.*/, ", where 1 means 100%"));
    });
    return { weights: shares };
  },
};

const table = {
  first: () => "Read the table",
  isOffered: (window) => window.next && window.post_columns,

  prepare(window) {
    $("columns").textContent = window.post_columns.join(", ");
    $("outline").hidden = !window.symbols.length || $("table").value.trim() !== "";
    $("outline").onclick = () =>
      type("table", [window.post_columns, ...window.symbols.map((s) => `${s},`)].join("\n"));
  },

  async read(league, window) {
    if (!table.file && !$("table").value.trim())
      throw new Error("paste a table, or choose its file");
    const body = table.file ?? new Blob([$("table").value]);
    if (body.size > 2 ** 20) throw new Error("a table may have 1 MiB");
    if (league.key.isIn(await body.text())) throw new Error("that is your key, and not a table");
    const read = await league.readTable(window.name, body);
    const count = counted(Object.keys(read).length, "symbol");
    const preview = [
      notice("info", `This is what you would sign, for ${count}.`, "It is not posted yet."),
      posted(window, read),
    ];
    return { weights: read, preview };
  },
};

const code = {
  first: (window) => (window.runs_code ? "Try it" : "Read it"),
  isOffered: (window) => window.takes_entries,

  prepare(window) {
    const privacy = window.open_code
      ? "Under these rules it is published once it plays."
      : "Only the host sees it.";
    const how = window.runs_code
      ? "Paste Python, or choose your files. It gets a dry run before it counts."
      : "Paste it, or choose its files.";
    $("code-terms").textContent = `${how} ${privacy}`;
    $("example").hidden = !postsWeights(window) || $("code").value.trim() !== "";
  },

  async read(league, window) {
    const entry = code.files?.size
      ? await uploaded(code.files, window.entry_mb)
      : pasted($("code").value);
    checkNoKey(entry, league.key);
    if (entry.kind !== "code" || !window.runs_code) {
      const what =
        entry.kind === "code" ? [...entry.files.keys()].join(", ") : `${entry.kind}:${entry.spec}`;
      return {
        entry,
        preview: [notice("info", `This would enter ${what}.`, "It needs no dry run.")],
      };
    }
    try {
      const report = await league.dryRun(window.name, entry);
      return { entry, preview: dryRun(report), doubtful: !report.ok };
    } catch (error) {
      // A full queue, or a fault of the host's, must not cost anyone the cutoff.
      if (![429, 503].includes(error.status)) throw error;
      return {
        entry,
        preview: [notice("warn", "It has had no dry run.", sentence(error.message))],
        doubtful: true,
      };
    }
  },
};

/** Files take the place of what was pasted, and the other way round. */
function choose(way, names) {
  const more = names.length > 8 ? ` and ${names.length - 8} more` : "";
  const instead = $(way).value.trim() ? ", in place of the text above" : "";
  $(`${way}-chosen`).textContent = names.length
    ? `Using ${names.slice(0, 8).join(", ")}${more}${instead}.`
    : "";
}

$("weights").oninput = showTotal;
$("table").oninput = () => {
  table.file = null;
  choose("table", []);
};
$("code").oninput = () => {
  code.files = null;
  choose("code", []);
};
$("table-file").onchange = ({ target }) => {
  [table.file] = target.files;
  choose(
    "table",
    [...target.files].map((file) => file.name),
  );
  target.value = ""; // so that the same file can be chosen again
};
$("code-files").onchange = $("code-folder").onchange = ({ target }) => {
  code.files = byPath([...target.files]);
  choose("code", [...code.files.keys()]);
  target.value = "";
};
$("example").onclick = () => type("code", EXAMPLE);

export const WAYS = { weights, table, code };
