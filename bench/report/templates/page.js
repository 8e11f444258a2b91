const all = (selector, root = document) => [...root.querySelectorAll(selector)];

const picker = document.querySelector("#problem");
const showProblem = () => all("article").forEach(a => { a.hidden = a.dataset.problem !== picker.value; });
if (picker) {
  picker.onchange = showProblem;
  addEventListener("pageshow", showProblem);  // a browser may restore the choice on reload
}

// The axis and the hidden series carry over from one problem to the next.
all(".tabs button").forEach(pressed => pressed.onclick = () => {
  for (const block of all(".convergence")) {
    if (!block.querySelector(`[data-view=${pressed.value}]`)) continue;
    all("button", block).forEach(button => button.setAttribute("aria-pressed", button.value === pressed.value));
    all("[data-view]", block).forEach(view => { view.hidden = view.dataset.view !== pressed.value; });
  }
});

all(".series input").forEach(box => box.onchange = () => {
  all(`.series input[value="${box.value}"]`).forEach(twin => { twin.checked = box.checked; });
  all(`[data-series="${box.value}"]`).forEach(series => { series.style.display = box.checked ? "" : "none"; });
});

function sortBy(header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  all("th", header.parentNode).forEach(other => other.removeAttribute("aria-sort"));
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = header.closest("table").tBodies[0];
  body.append(...[...body.rows].sort((first, second) => {
    const [a, b] = [first, second].map(row => row.cells[header.cellIndex]);
    if (!("value" in a.dataset)) return sign * a.textContent.localeCompare(b.textContent, "en", {numeric: true});
    const [x, y] = [a, b].map(cell => Number(cell.dataset.value));
    return isNaN(x) - isNaN(y) || sign * (x - y) || 0;  // misses and blanks stay last
  }));
}

for (const header of all("th")) {
  header.tabIndex = 0;
  header.onclick = () => sortBy(header);
  header.onkeydown = event => { if (event.key === "Enter") sortBy(header); };
}
