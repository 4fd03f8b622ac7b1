// Start-up, the toolbar, and the events that change the view.

const SEARCH_DEBOUNCE_MS = 150;

function renderToolbar({ data, state, reviews, periodRange }) {
  const search = getElement("search");
  if (search.value !== (state.get("search") ?? "")) search.value = state.get("search") ?? "";
  getElement("polarity").value = state.get("polarity") ?? "";
  const createFilter = (caption, changes) => createElement("a", { href: makeLink(changes), dir: "auto" }, caption);
  const filters = Object.values(data.dimensions).filter(({ key }) => state.get(key)).map(
    ({ key, title }) => createFilter(`${title}: ${formatValue(key, state.get(key))}`, { [key]: "" }),
  );
  if (data.periods) {
    const [first, last] = periodRange ?? [0, data.periods.keys.length - 1];
    getElement("from").selectedIndex = first;
    getElement("to").selectedIndex = last;
    getElement("measure").value = state.get("measure") === "count" ? "count" : "";
    const names = new Set([first, last].map((index) => data.periods.names[index] ?? "no period"));
    if (periodRange) filters.push(createFilter([...names].join(" to "), { from: "", to: "" }));
  }
  if (state.get("search")) filters.push(createFilter(`Search: ${state.get("search")}`, { search: "" }));
  if (filters.length > 1) filters.push(createElement("a", { href: "#", class: "clear" }, "Clear all"));
  getElement("filters").replaceChildren(...filters);
  getElement("selection-count").textContent = `${filters.length ? `${formatNumber(reviews.length)} of ` : ""}${formatCount(data.reviewCount, "review")}`;
  getElement("download").disabled = !reviews.length;
}

function initializeToolbar(data) {
  getElement("polarity").append(new Option("Any polarity", ""), ...data.labels.map((label) => new Option(capitalize(label), label)));
  getElement("polarity").onchange = ({ target }) => navigateTo(makeLink({ polarity: target.value }));
  let timer;
  getElement("search").oninput = ({ target }) => {
    clearTimeout(timer);
    // Typing one query adds one history entry.
    const applySearch = () => navigateTo(makeLink({ search: target.value }), { replace: readState().has("search") && target.value !== "" });
    timer = setTimeout(applySearch, SEARCH_DEBOUNCE_MS);
  };
  if (!data.periods) return;
  getElement("measure").onchange = ({ target }) => navigateTo(makeLink({ measure: target.value }));
  const selects = [getElement("from"), getElement("to")];
  for (const select of selects) {
    select.append(...data.periods.keys.map((key, index) => new Option(data.periods.names[index], key)));
    select.onchange = () => {
      const [from, to] = selects.map(({ value }) => value);
      navigateTo(makeLink(from <= to ? { from, to } : { from: select.value, to: select.value }));
    };
  }
}

function moveFocus(id) {
  getElement(id).focus({ preventScroll: true });
  getElement(id).scrollIntoView();
}

function handleClick(event) {
  const source = event.target.closest('a[href^="#"], [data-href]');
  if (!source || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (source.dataset.target) return moveFocus(source.dataset.target);
  const isInSummary = source.closest("#summary");
  navigateTo(source.dataset.href ?? source.getAttribute("href"));
  if (isInSummary) moveFocus("explorer-title");
}

function expandForPrint(breakdowns) {
  const collapsed = document.querySelectorAll("details:not([open])");
  for (const details of collapsed) details.open = true;
  for (const breakdown of breakdowns) breakdown.render(PRINTED_ROW_COUNT);
  const restore = () => {
    for (const details of collapsed) details.open = false;
    for (const breakdown of breakdowns) breakdown.render();
  };
  addEventListener("afterprint", restore, { once: true });
}

function startExplorer(data) {
  const { theme, category, ...others } = data.dimensions;
  const attributes = Object.values(others).filter(({ level }) => level === "review");
  const breakdowns = [theme, ...attributes, category].filter(({ names }) => names.length).map((dimension) => new Breakdown(dimension));
  getElement("breakdowns").append(...breakdowns.map(({ element }) => element));
  let selection;

  function renderView() {
    const focused = document.activeElement;
    selection = new Selection(data, readState());
    renderToolbar(selection);
    for (const breakdown of breakdowns) breakdown.update(selection);
    if (data.periods) renderTrend(selection);
    renderWording(selection);
    renderReviews(selection);
    if (!focused.isConnected) (getElement(focused.id) ?? getElement("explorer-title")).focus({ preventScroll: true });
  }

  initializeToolbar(data);
  getElement("download").onclick = () => downloadCsv(selection);
  document.addEventListener("click", handleClick);
  addEventListener("hashchange", renderView);
  addEventListener("viewchange", renderView);
  addEventListener("beforeprint", () => expandForPrint(breakdowns));
  renderView();
  getElement("load-status").hidden = true;
  getElement("explorer-body").hidden = false;
  if (readState().size) moveFocus("explorer-title");
}

for (const element of document.querySelectorAll("[data-language]")) element.textContent = formatLanguage(element.dataset.language);
try {
  startExplorer(await loadData());
} catch (error) {
  getElement("load-status").textContent = "The reviews could not be loaded. Open this file in a current browser, and check that it was copied whole.";
  throw error;
} finally {
  getElement("explorer").removeAttribute("aria-busy");
}
