// Shows the pair that the address names, `#pair/ana/bob`, side by side. Students' text is only ever set as text.
const dialog = document.getElementById("pair");
const programs = new Map();
const loading = new Map();
const EVIDENCE = {
  code: "They share code that is rare in the class.",
  names: "Most of their unusual names and numbers are the same.",
  comments: "They share comments that are rare in the class.",
  layout: "Their spacing and line breaks are alike, in lines that are rare in the class.",
  group: "Both are closer still to a third submission, which raises their score.",
};

// The page calls this for the first programs, and the files beside it for the rest.
function addProgram(program) {
  programs.set(program.id, program);
}

async function program(id) {
  const file = PARTS.find((part) => part.ids.includes(id))?.file;
  if (file && !loading.has(file)) {
    const load = (done) => document.head.append(element("script", { src: file, onload: done, onerror: done }));
    loading.set(file, new Promise(load));
  }
  await loading.get(file);
  return programs.get(id) ?? { id, files: [], matches: [], file };
}

function element(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children);
  return node;
}

const squeezed = (line) => line.replace(/\s+/g, "");
const words = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join(" ") ?? "";

// Each line of a file as pieces, of which those at odd positions are comments.
function pieces(file) {
  const lines = [[""]];
  const tokens = /\/\/.*|\/\*[^]*?(?:\*\/|$)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|[^"'/]+|\//g;
  for (const [token] of file.lines.join("\n").matchAll(tokens)) {
    const isComment = /^\/[/*]/.test(token);
    token.split("\n").forEach((piece, at) => {
      if (at) lines.push([""]);
      const line = lines.at(-1);
      if (isComment) line.push(piece, "");
      else line[line.length - 1] += piece;
    });
  }
  return lines;
}

// What to look for in a program: its lines as they are, its lines without spaces, and its comments.
function contents(files) {
  const lines = files.flatMap((file) => file.lines);
  const comments = files.flatMap(pieces).flatMap((line) => line.filter((_, at) => at % 2).map(words));
  return { exact: new Set(lines), loose: new Set(lines.map(squeezed)), comments: new Set(comments) };
}

function pane({ id, files, file: missing }, other, spans) {
  const [theirs, starter] = [other.files, STARTER].map(contents);
  const isShared = (comment) => comment && theirs.comments.has(comment) && !starter.comments.has(comment);
  const side = element("div", {});
  for (const file of files) {
    const split = pieces(file);
    const rows = file.lines.map((line, at) => {
      const text = split[at].map((piece, place) => (place % 2 && isShared(words(piece)) ? element("mark", {}, piece) : piece));
      const row = element("pre", {}, ...text);
      // One region may lie in a gap of another.
      const around = spans.filter((span) => span.file === file.name && span.first <= at + 1 && at + 1 <= span.last);
      const [span] = around.sort((a, b) => a.last - a.first - (b.last - b.first));
      if (span) asRegion(row, spans.indexOf(span) + 1);
      const hasWords = Boolean(words(line));
      const isStarter = hasWords && starter.loose.has(squeezed(line));
      const isEqual = hasWords && !isStarter && theirs.loose.has(squeezed(line));
      row.classList.toggle("starter", isStarter && !span);
      row.classList.toggle("equal", isEqual && !spans.length);
      row.dataset.line = `${String(at + 1).padStart(4)} ${isEqual ? (theirs.exact.has(line) ? "=" : "≈") : " "} `;
      return row;
    });
    side.append(element("h5", {}, `${id} · ${file.name}`), element("div", { className: "code" }, element("div", {}, ...rows)));
    if (file.cut) side.append(element("p", { className: "muted" }, `${file.cut} more lines are not shown.`));
  }
  const cause = missing ? `is in ${missing}, which is missing from this page's folder` : "is not in this report";
  if (!files.length) side.append(element("p", {}, `The text of ${id} ${cause}.`));
  return side;
}

function asRegion(node, number) {
  node.classList.add("region");
  node.dataset.number = number;
  node.style.setProperty("--region", number);
  return node;
}

function findings(match) {
  if (!match) return ["Neither is among the other's closest matches."];
  if (match.untouched) return [`Both are the untouched starter code, or blank. That is not copying. ${match.shared_by} students handed it in.`];
  if (match.identical) return [`The text is identical. ${match.shared_by} students handed it in.`];
  const bugs = (match.bugs ?? []).map((bug) => `They share a rare bug: ${bug}.`);
  const evidence = (match.evidence ?? []).flatMap((kind) => EVIDENCE[kind] ?? []);
  const score = `They score ${Math.round(100 * match.score)}%, and are ${match.lead ? "" : "not "}flagged as a possible copy.`;
  return [score, ...evidence, ...bugs];
}

async function showPair() {
  const address = location.hash;
  const text = decodeURIComponent(address.replace(/%(?![0-9a-f]{2})/gi, "%25"));
  const ids = text.match(/^#pair\/([^/]*)\/(.*)$/s)?.slice(1);
  if (!ids) return dialog.close();
  const [own, other] = await Promise.all(ids.map(program));
  if (address !== location.hash) return;
  const forward = own.matches.find((match) => match.submission === other.id);
  const backward = other.matches.find((match) => match.submission === own.id);
  const regions = forward?.regions ?? backward?.regions?.map((it) => ({ own: it.other, other: it.own })) ?? [];
  const lines = ({ first, last }) => (last > first ? `${first}–${last}` : first);
  const chip = (region, at) => asRegion(element("button", {}, `lines ${lines(region.own)} and ${lines(region.other)}`), at + 1);
  const fill = (selector, children) => dialog.querySelector(selector).replaceChildren(...children);
  fill("h2", [`${own.id} and ${other.id}`]);
  fill("ul", findings(forward ?? backward).map((sentence) => element("li", {}, sentence)));
  fill(".regions", regions.map(chip));
  fill(".panes", [pane(own, other, regions.map((it) => it.own)), pane(other, own, regions.map((it) => it.other))]);
  if (!dialog.open) dialog.showModal();
  // A pair opens at its first region, past any starter code.
  dialog.querySelector("button.region")?.click();
}

// A click on a region brings it into view on both sides.
dialog.addEventListener("click", ({ target }) => {
  const region = target.closest(".region");
  if (!region || String(getSelection())) return;
  const selector = `[data-number="${region.dataset.number}"]`;
  const clicked = region.closest(".code");
  for (const code of dialog.querySelectorAll(".code")) {
    const twin = code.querySelector(selector);
    const goal = clicked?.querySelector(selector) ?? code;
    // The two sides are one above the other on a narrow screen, so each is measured from its own top.
    const offset = (node, frame) => node.getBoundingClientRect().top - frame.getBoundingClientRect().top;
    if (twin && code !== clicked) code.scrollTop += offset(twin, code) - offset(goal, clicked ?? code);
  }
});
dialog.addEventListener("close", () => {
  if (!dialog.open && location.hash.startsWith("#pair/")) location.replace("#closed");
});
addEventListener("hashchange", showPair);
addEventListener("DOMContentLoaded", showPair);
