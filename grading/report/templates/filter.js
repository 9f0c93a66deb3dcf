// Filters, sorts and pages the tables of submissions. The page is complete without it.
const form = document.getElementById("filter");
const FEW_ENOUGH_TO_OPEN = 400;
const PAGE = 200;
const collator = new Intl.Collator(undefined, { numeric: true });

// Only the rows that are shown stay in the page, so that thousands of them cost nothing.
const tables = [...document.querySelectorAll(".assignment")].map((section) => ({
  section,
  head: section.querySelector(".head"),
  more: section.querySelector(".more"),
  rows: [...section.querySelectorAll(".row")].map((node) => ({
    node,
    words: `${node.dataset.id} ${node.dataset.names}`.toLowerCase(),
    groups: node.dataset.groups.split(" "),
  })),
  limit: PAGE,
}));

function show(table) {
  const text = form.elements.text.value.trim().toLowerCase();
  const group = form.elements.group.value;
  const found = table.rows.filter((row) => row.words.includes(text) && (!group || row.groups.includes(group)));
  table.head.parentElement.replaceChildren(table.head, ...found.slice(0, table.limit).map((row) => row.node));
  table.more.hidden = found.length <= table.limit;
  table.more.textContent = `Show more of the other ${found.length - table.limit}`;
  table.section.hidden = !found.length;
  table.section.querySelector("summary span").textContent = found.length;
  return found.length;
}

function filter() {
  const total = tables.reduce((sum, table) => sum + show(table), 0);
  for (const { section } of tables) section.open = total <= FEW_ENOUGH_TO_OPEN || tables.length === 1;
  form.elements.count.value = form.elements.text.value || form.elements.group.value ? `${total} found` : "";
}

function sort(table, button) {
  const column = [...table.head.children].indexOf(button);
  const sign = button.dataset.order === "up" ? -1 : 1;
  for (const other of table.head.children) delete other.dataset.order;
  button.dataset.order = sign > 0 ? "up" : "down";
  for (const row of table.rows) row.key = row.node.firstElementChild.children[column].textContent;
  table.rows.sort((a, b) => sign * collator.compare(a.key, b.key));
  show(table);
}

// A link to a submission brings its row to the top of its table.
function reveal() {
  const id = decodeURIComponent(location.hash.slice(1).replace(/%(?![0-9a-f]{2})/gi, "%25"));
  const [number, submission] = id.split(/\/(.*)/s);
  const table = tables.find((table) => table.head.parentNode.id === number);
  const row = table?.rows.find((row) => row.node.dataset.id === submission);
  if (!table) return;
  if (row && !row.node.isConnected) table.head.after(row.node);
  for (const part of [table.section, row?.node]) Object.assign(part ?? {}, { hidden: false, open: true });
  (row?.node ?? table.section).scrollIntoView();
}

if (form) {
  form.hidden = false;
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const table of tables) {
    table.head.addEventListener("click", ({ target }) => target.matches("button") && sort(table, target));
    table.more.addEventListener("click", () => {
      table.limit *= 2;
      show(table);
    });
  }
  addEventListener("hashchange", reveal);
  filter();
  reveal();
}
