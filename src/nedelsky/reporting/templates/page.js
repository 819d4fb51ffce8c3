const collator = new Intl.Collator("en", { numeric: true });
// A figure, or a range, which sorts by its lower end.
const NUMBER = /^([<>±]?)(−?[\d,]+(?:\.\d+)?)%?(?: to .*)?$/;
const ROWS_AT_ONCE = 100;

function sortKey(cell) {
  const text = cell.dataset.sort ?? cell.textContent.trim();
  const [, bound, figure] = NUMBER.exec(text.replace(/^-/, "−")) ?? [];
  const value = parseFloat(figure?.replace("−", "-").replaceAll(",", "")) + ({ "<": -1e-9, ">": 1e-9 }[bound] ?? 0);
  // In either direction, figures come first, then words, and then empty cells.
  return { text, value, rank: !text ? 2 : figure ? 0 : 1 };
}

function sorted(rows, column, sign) {
  return rows
    .map((row) => ({ row, ...sortKey(row.cells[column]) }))
    .sort((a, b) => a.rank - b.rank || sign * (a.value - b.value || (a.text === b.text ? 0 : collator.compare(a.text, b.text))))
    .map(({ row }) => row);
}

function fill(body, rows) {
  body.replaceChildren();
  for (const row of rows) body.append(row);
}

// Keeps a long table's rows out of the page, but for the first that match its search. Printing gets them all.
function paged(table, section, allRows) {
  const [body, rest] = table.tBodies;
  const [search, status, more] = ["input", "output", ".more"].map((name) => section.querySelector(name));
  const words = new Map();
  const wordsOf = (row) => {
    if (!words.has(row)) words.set(row, [...row.querySelectorAll(".text")].map((cell) => cell.textContent).join("\n").toLowerCase());
    return words.get(row);
  };
  let limit = ROWS_AT_ONCE;

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const found = wanted ? allRows().filter((row) => wordsOf(row).includes(wanted)) : allRows();
    fill(body, found.slice(0, limit));
    const [shown, total] = [body.rows.length, found.length].map((count) => count.toLocaleString("en"));
    status.value = found.length ? `Showing ${shown} of ${total}${wanted ? " found" : ""}` : "Nobody found";
    more.hidden = found.length <= limit;
  }

  function restart() {
    limit = ROWS_AT_ONCE;
    draw();
    table.parentNode.scrollTop = 0;
  }

  rest?.remove();
  search.addEventListener("input", restart);
  more.addEventListener("click", () => {
    const top = table.parentNode.scrollTop;
    limit += 5 * ROWS_AT_ONCE;
    draw();
    table.parentNode.scrollTop = top;
  });
  addEventListener("beforeprint", () => fill(body, allRows()));
  addEventListener("afterprint", draw);
  draw();
  return restart;
}

for (const table of document.querySelectorAll(".sortable")) {
  let rows = [...table.querySelectorAll("tbody tr")];
  const section = table.closest("#candidates");
  const draw = section ? paged(table, section, () => rows) : () => fill(table.tBodies[0], rows);
  for (const heading of table.querySelectorAll("thead th:has(button)")) {
    heading.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      rows = sorted(rows, heading.cellIndex, sign);
      draw();
    });
  }
}

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
