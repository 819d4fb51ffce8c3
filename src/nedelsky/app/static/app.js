// The pages work without this. It adds dropping files, live counts, progress and unsaved fields that outlast a reload.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const STOPPED = "The application does not answer. It may have been stopped.";

function acceptDrops() {
  // A file that misses its box must not replace the page.
  for (const kind of ["dragover", "drop"]) {
    addEventListener(kind, (event) => event.dataTransfer.types.includes("Files") && event.target.type !== "file" && event.preventDefault());
  }
  for (const box of all(".drop")) {
    box.addEventListener("dragover", () => box.classList.add("over"));
    box.addEventListener("dragleave", () => box.classList.remove("over"));
    box.addEventListener("drop", (event) => {
      const input = box.querySelector("input"), first = new DataTransfer();
      box.classList.remove("over");
      if (!event.dataTransfer.files.length) return;
      first.items.add(event.dataTransfer.files[0]);
      input.files = first.files;
      input.dispatchEvent(new Event("change"));
    });
  }
  const most = Number(document.body.dataset.mostBytes);
  for (const input of all("input[type=file]")) {
    input.addEventListener("change", () => {
      input.setCustomValidity(input.files[0]?.size > most ? `Uploads are limited to ${most / 2 ** 20} MB.` : "");
      input.reportValidity();
    });
  }
}

function addGrade() {
  const rows = all(".grade"), row = rows.at(-1).cloneNode(true);
  for (const input of all("input", row)) {
    input.value = input.defaultValue = input.type === "range" ? 0 : "";
    input.ariaLabel = input.ariaLabel.replace(/\d+/, rows.length + 1);
  }
  rows.at(-1).after(row);
  return row;
}

// A draft belongs to the saved values that it began from, and is dropped once those change.
function keepDraft(form) {
  const fields = () => all("input[name]:not([type]), input[type=number], select", form);
  const saved = (field) => field.defaultValue ?? all("option", field).find((each) => each.defaultSelected)?.value ?? "";
  const name = `draft ${location.pathname} ${form.id}`;
  const base = JSON.stringify([document.body.dataset.exam, fields().map(saved)]);
  const remember = () => {
    const isChanged = form.classList.toggle("changed", fields().some((field) => field.value !== saved(field)));
    const draft = { base, values: fields().map((field) => field.value), grades: all(".grade", form).length };
    if (isChanged) sessionStorage.setItem(name, JSON.stringify(draft));
    else sessionStorage.removeItem(name);
  };
  const draft = JSON.parse(sessionStorage.getItem(name));
  if (draft?.base === base) {
    while (all(".grade", form).length < draft.grades) addGrade();
    fields().forEach((field, at) => (field.value = draft.values[at]));
    form.closest("details")?.setAttribute("open", "");
  }
  remember();
  form.addEventListener("input", remember);
  form.addEventListener("reset", () => setTimeout(() => form.dispatchEvent(new Event("input"))));
}

function showCounts(form, counts) {
  const placeSliders = () => {
    for (const slider of all("input[type=range]", form)) {
      const text = slider.previousElementSibling.value, number = parseFloat(text.replace(",", ".")) || 0;
      slider.value = text.includes("%") ? (number * slider.max) / 100 : number;
    }
  };
  let latest = 0;
  const refresh = async () => {
    const mine = ++latest;
    const html = await fetch(`/counts?${new URLSearchParams(new FormData(form))}`)
      .then((response) => (response.ok ? response.text() : STOPPED), () => STOPPED);
    // The server has escaped users' text.
    if (mine === latest) counts.innerHTML = html;
  };
  // In the capturing phase, so that the field has the slider's value before the draft is kept.
  form.addEventListener("input", ({ target }) => {
    if (target.type === "range") target.previousElementSibling.value = target.value + target.dataset.unit;
    else placeSliders();
    refresh();
  }, true);
  form.querySelector("#more").addEventListener("click", () => addGrade().querySelector("input").focus());
  placeSliders();
  if (form.classList.contains("changed")) refresh();
}

async function followProgress() {
  const stage = document.querySelector("#stage"), bar = document.querySelector("progress");
  for (;;) {
    const state = await fetch("/progress").then((response) => response.json()).catch(() => null);
    if (!state) return void (stage.textContent = STOPPED);
    if (state.done) return location.reload();
    if (stage.textContent !== state.stage) stage.textContent = state.stage;
    if (state.share) bar.value = state.share;
    else bar.removeAttribute("value");
  }
}

acceptDrops();
all("form:has([name=revision])").forEach(keepDraft);
if (document.querySelector("#counts")) showCounts(document.querySelector("#marks"), document.querySelector("#counts"));
if (document.querySelector("#working")) followProgress();
