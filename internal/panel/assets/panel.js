// Progressive enhancement: every page also works without this script.

const POLL_INTERVAL_MS = 2000;
const DEBOUNCE_MS = 250;
const COPIED_LABEL_MS = 1500;
const DOUBLE_SUBMIT_MS = 2000;
const language = document.documentElement.lang;

/**
 * @param {ParentNode} root
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
const queryAll = (root, selector) =>
  Array.from(root.querySelectorAll(selector), (element) => /** @type {HTMLElement} */ (element));

/** @type {Record<string, Intl.DateTimeFormatOptions>} */
const timeFormats = {
  clock: { timeStyle: "short" },
  seconds: { timeStyle: "medium" },
  date: { month: "short", day: "numeric" },
  tooltip: { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" },
  full: { month: "short", day: "numeric", hour: "numeric", minute: "2-digit", second: "2-digit" },
};

/**
 * Formats timestamps in the browser's time zone, and unhides the controls that need this script.
 * @param {ParentNode} root
 */
function enhanceElements(root) {
  for (const time of queryAll(root, "time")) {
    time.title = time.getAttribute("datetime") ?? "";
    time.textContent = new Date(time.title).toLocaleString(language, timeFormats[time.dataset.format ?? "full"]);
  }
  for (const tooltip of queryAll(root, "[data-time]")) {
    tooltip.prepend(new Date(tooltip.dataset.time ?? "").toLocaleString(language, timeFormats.tooltip), "\n");
  }
  for (const control of queryAll(root, "[data-copy], [data-search], .live-toggle")) control.hidden = false;
}

/** @param {Response} response */
const parseHTML = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

/**
 * Replaces a region's content, and keeps the focus on the same link or button.
 * @param {HTMLElement} region
 * @param {HTMLElement} updatedRegion
 */
function replaceRegion(region, updatedRegion) {
  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  /** @param {Element} element */
  const getKey = (element) => element.id || element.getAttribute("href");
  enhanceElements(updatedRegion);
  region.replaceChildren(...updatedRegion.childNodes);
  if (!focused) return;
  queryAll(region, "[id], a").find((element) => getKey(element) === getKey(focused))?.focus({ preventScroll: true });
}

/** Polls the page and updates the regions marked data-live. Call it before anything modifies those regions. */
function startLiveUpdates() {
  const htmlByRegion = new Map(queryAll(document, "[data-live]").map((region) => [region, region.innerHTML]));
  const toggle = document.querySelector("input#live");

  async function refreshRegions() {
    if (document.hidden || (toggle instanceof HTMLInputElement && !toggle.checked)) return;
    const response = await fetch(location.href);
    if (response.status === 401 || response.status === 404 || response.redirected) return location.reload();
    const page = await parseHTML(response);
    for (const [region, html] of htmlByRegion) {
      const updatedRegion = page.getElementById(region.id);
      const selection = getSelection();
      const hasSelectedText = selection?.type === "Range" && selection.containsNode(region, true);
      if (!updatedRegion || updatedRegion.innerHTML === html || hasSelectedText) continue;
      htmlByRegion.set(region, updatedRegion.innerHTML);
      replaceRegion(region, updatedRegion);
    }
  }
  // A failed poll is retried after the next interval.
  const schedulePoll = () => setTimeout(() => refreshRegions().then(schedulePoll, schedulePoll), POLL_INTERVAL_MS);
  if (htmlByRegion.size > 0) schedulePoll();
}

/**
 * Sets the hidden offset field of each datetime-local input to the browser's UTC offset at that time, in minutes.
 * @param {HTMLFormElement} form
 */
function setUTCOffsets(form) {
  for (const input of form.querySelectorAll("input")) {
    if (input.type === "datetime-local" && input.value) {
      form.querySelector(`#${input.id}-offset`)?.setAttribute("value", String(-new Date(input.value).getTimezoneOffset()));
    }
  }
}

/**
 * Updates the form's status regions with a server-rendered preview whenever an input changes.
 * @param {HTMLFormElement} form
 */
function enablePreview(form) {
  let controller = new AbortController();
  let timer = 0;

  async function fetchPreview() {
    controller.abort();
    controller = new AbortController();
    setUTCOffsets(form);
    const body = new URLSearchParams();
    new FormData(form).forEach((value, name) => body.append(name, String(value)));
    const response = await fetch(form.dataset.preview ?? "", { method: "POST", body, signal: controller.signal });
    const page = await parseHTML(response);
    for (const region of queryAll(form, "[role=status]")) {
      const updatedRegion = page.getElementById(region.id);
      if (updatedRegion && updatedRegion.innerHTML !== region.innerHTML) replaceRegion(region, updatedRegion);
    }
  }
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = window.setTimeout(() => fetchPreview().catch(() => {}), DEBOUNCE_MS); // on error, keep the last preview
  });
}

/**
 * Hides the items that do not contain every search term, and the groups that have no visible item.
 * @param {HTMLElement} list
 */
function enableSearch(list) {
  const input = list.querySelector("[data-search]");
  if (!(input instanceof HTMLInputElement)) return;
  /** @param {string} text */
  const normalizeText = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  input.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  input.addEventListener("input", () => {
    const terms = normalizeText(input.value).split(/[\s*]+/);
    for (const item of queryAll(list, "[data-item]")) {
      const text = normalizeText((item.querySelector("summary") ?? item).textContent ?? "");
      item.hidden = !terms.every((term) => text.includes(term));
    }
    for (const group of queryAll(list, "[data-group]")) group.hidden = !group.querySelector("[data-item]:not([hidden])");
    for (const message of queryAll(list, "[data-no-results]")) {
      message.hidden = !!list.querySelector("[data-group]:not([hidden])");
    }
  });
}

/** @param {HTMLElement} button */
async function copyToClipboard(button) {
  const source = document.getElementById(button.dataset.copy ?? "");
  const announcer = document.getElementById("announcer");
  if (!source || !announcer || announcer.textContent) return;
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
  } catch {
    // The Clipboard API is unavailable over plain HTTP and in a frame without the permission, so select the text.
    source.closest("details")?.setAttribute("open", "");
    getSelection()?.selectAllChildren(source);
    return;
  }
  const label = button.textContent;
  button.textContent = announcer.textContent = announcer.dataset.copied ?? "";
  setTimeout(() => {
    button.textContent = label;
    announcer.textContent = "";
  }, COPIED_LABEL_MS);
}

/** Replaces the URL with one that can be reloaded without resubmitting a form or repeating the flash message. */
function canonicalizeURL() {
  const url = new URL(queryAll(document, "[data-canonical-url]")[0]?.dataset.canonicalUrl ?? location.href, location.href);
  url.searchParams.delete("done");
  if (url.href !== location.href) history.replaceState(null, "", url);
}

startLiveUpdates();
enhanceElements(document);
canonicalizeURL();
queryAll(document, "[data-searchable]").forEach(enableSearch);
for (const form of document.forms) if (form.dataset.preview) enablePreview(form);
for (const zone of queryAll(document, "[data-zone]")) zone.textContent = Intl.DateTimeFormat().resolvedOptions().timeZone;
queryAll(document, "[aria-invalid=true], .invalid input")[0]?.focus();

document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLElement && target.dataset.copy) copyToClipboard(target);
});

// A double click must not create two endpoints.
let submittedAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (!(event.target instanceof HTMLFormElement)) return;
  setUTCOffsets(event.target);
  if (event.timeStamp - submittedAt < DOUBLE_SUBMIT_MS) event.preventDefault();
  else submittedAt = event.timeStamp;
});
