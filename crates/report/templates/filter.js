// Narrows the table of submissions. The page is complete without it.
const form = document.getElementById("filter");
const FEW_ENOUGH_TO_OPEN = 400;

function filter() {
  const text = form.elements.text.value.trim().toLowerCase();
  const group = form.elements.group.value;
  const sections = document.querySelectorAll(".assignment");
  let total = 0;
  for (const section of sections) {
    let shown = 0;
    for (const row of section.querySelectorAll(".row")) {
      const inGroup = !group || row.dataset.groups.split(" ").includes(group);
      row.hidden = !inGroup || !row.dataset.id.toLowerCase().includes(text);
      shown += !row.hidden;
    }
    section.hidden = !shown;
    section.querySelector("summary span").textContent = shown;
    total += shown;
  }
  for (const section of sections) section.open = total <= FEW_ENOUGH_TO_OPEN;
  form.elements.count.value = text || group ? `${total} found` : "";
}

if (form) {
  form.hidden = false;
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#"]');
    const target = link && document.getElementById(link.getAttribute("href").slice(1));
    for (let part = target; part; part = part.parentElement) {
      if (part.matches("details")) Object.assign(part, { hidden: false, open: true });
    }
  });
}
