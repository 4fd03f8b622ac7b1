// The breakdowns by theme, group, rating and language, and the commonest terms and phrases.

const INITIAL_ROW_COUNT = 12;
const ROW_COUNT_STEP = 100;
const PRINTED_ROW_COUNT = 500;
const TAG_COUNT = 10;

class Breakdown {
  #rowLimit = INITIAL_ROW_COUNT;
  #selection;
  #counts;

  constructor(dimension) {
    this.dimension = dimension;
    const title = dimension.key === "theme" ? "Themes" : `By ${dimension.key.startsWith("group:") ? dimension.title : dimension.title.toLowerCase()}`;
    this.finder = createElement("input", {
      type: "search",
      dir: "auto",
      placeholder: "Find",
      "aria-label": `Find in the table: ${title}`,
      oninput: () => this.render(),
    });
    this.finder.hidden = dimension.names.length <= INITIAL_ROW_COUNT;
    this.caption = createElement("p", { class: "subtitle" });
    this.table = createElement("table", { class: "breakdown" });
    this.status = createElement("span");
    this.moreButton = createElement("button", {
      class: "text-button",
      onclick: () => {
        this.#rowLimit += ROW_COUNT_STEP;
        this.render();
      },
    }, "Show more");
    this.element = createElement(
      "section",
      { "data-dimension": dimension.key },
      createElement("div", { class: "panel-heading" }, createElement("h3", {}, title), this.finder),
      this.caption,
      this.table,
      createElement("p", { class: "note" }, this.status, " ", this.moreButton),
    );
  }

  update(selection) {
    const ignoredKeys = { theme: ["polarity", "term", "phrase"], category: ["polarity"] }[this.dimension.key];
    this.#selection = selection;
    this.#counts = selection.countReviews(this.dimension, ignoredKeys);
    this.render();
  }

  render(rowLimit = this.#rowLimit) {
    const { key, level, names, title } = this.dimension;
    const { state, data } = this.#selection;
    const { matching, byLabel, totals } = this.#counts;
    const showsShares = level === "review";
    const labels = showsShares ? this.#selection.getVisibleLabels() : data.labels;
    const indices = this.#sortRows();
    const visible = indices.slice(0, rowLimit);
    const selected = names.indexOf(state.get(key));
    if (selected >= 0 && !visible.includes(selected) && !this.finder.value) visible.push(selected);

    const getValue = (label, index) => byLabel.get(label)[index] / (showsShares ? totals[index] || 1 : 1);
    const ranked = visible.filter((index) => !this.#isUnranked(index));
    const maximum = ranked.reduce((result, index) => Math.max(result, ...labels.map((label) => getValue(label, index))), 0) || 1;
    const createCell = (label, index) => createElement(
      "td",
      {
        "data-polarity": label,
        "data-href": makeLink({ [key]: names[index], polarity: label, ...(key === "theme" && { term: "", phrase: "" }) }),
        title: `${label}: ${formatCount(byLabel.get(label)[index], "review")}`,
      },
      (showsShares ? formatPercent : formatNumber)(getValue(label, index)),
      !this.#isUnranked(index) && createBar(getValue(label, index) / maximum),
    );
    const createRow = (index) => {
      const href = makeToggleLink(key, names[index]);
      const link = createElement("a", { href, dir: "auto", "aria-current": index === selected, id: `${key}/${index}` }, formatValue(key, names[index]));
      return createElement(
        "tr",
        { "data-href": href, class: showsShares && totals[index] < MIN_SAMPLE_SIZE ? "small-sample" : undefined },
        createElement("th", { scope: "row" }, link, this.#isUnranked(index) && createElement("span", { class: "muted" }, " (not ranked)")),
        createElement("td", {}, formatNumber((showsShares ? totals : matching)[index])),
        ...labels.map((label) => createCell(label, index)),
      );
    };
    const header = createElement(
      "tr",
      {},
      createElement("th", { scope: "col" }, capitalize(title)),
      createElement("th", { scope: "col" }, showsShares ? "All reviews" : "Reviews"),
      ...labels.map((label) => createElement("th", { scope: "col", "data-polarity": label }, capitalize(label))),
    );
    this.table.replaceChildren(createElement("thead", {}, header), createElement("tbody", {}, ...visible.map(createRow)));
    this.caption.textContent = showsShares ? `Share of each row's reviews ${describeMentions(state)}` : "";
    this.caption.hidden = !showsShares;
    this.moreButton.hidden = indices.length <= rowLimit;
    this.status.textContent = indices.length > rowLimit
      ? `${formatNumber(rowLimit)} of ${formatNumber(indices.length)} rows.`
      : indices.length ? "" : "Nothing matches.";
  }

  #isUnranked(index) {
    return this.dimension.key === "theme" && this.#selection.data.unrankedThemes.includes(this.dimension.names[index]);
  }

  #sortRows() {
    const { key, level, names } = this.dimension;
    const { matching, byLabel, totals } = this.#counts;
    const pattern = compileSearch(this.finder.value);
    const sortKeys = level === "review" ? totals : byLabel.get(this.#selection.state.get("polarity")) ?? matching;
    const indices = [];
    for (let index = 0; index < names.length; index++) {
      if (sortKeys[index] && (!pattern || pattern.test(formatValue(key, names[index])))) indices.push(index);
    }
    return key === "rating" ? indices : indices.sort((first, second) => sortKeys[second] - sortKeys[first]);
  }
}

// Returns the condition that a review meets to count in a share.
function describeMentions(state) {
  const subject = state.get("term") || state.get("theme") || state.get("category") || "any aspect";
  const conditions = [
    state.get("search")?.trim() && `contain “${state.get("search").trim()}”`,
    `mention ${subject}${state.get("phrase") ? ` as “${state.get("phrase")}”` : ""}`,
  ];
  return `that ${conditions.filter(Boolean).join(" and ")}, by polarity`;
}

function renderWording(selection) {
  const { state, data } = selection;
  const groups = [["phrase", "Commonest opinions"], ["term", "Commonest terms"]].flatMap(([key, title]) => {
    const { names } = data.dimensions[key];
    const { matching } = selection.countReviews(data.dimensions[key]);
    const indices = Array.from(names.keys()).filter((index) => matching[index]);
    const tags = indices.sort((first, second) => matching[second] - matching[first]).slice(0, TAG_COUNT).map((index) => createElement(
      "a",
      { href: makeToggleLink(key, names[index]), "aria-current": state.get(key) === names[index], id: `${key}/${index}` },
      createElement("bdi", {}, names[index]),
      createElement("span", { class: "muted" }, ` ${formatNumber(matching[index])}`),
    ));
    if (!tags.length) return [];
    return createElement("div", { "data-dimension": key }, createElement("h3", {}, title), createElement("div", { class: "tags" }, ...tags));
  });
  getElement("wording").replaceChildren(...groups);
  getElement("wording").hidden = !groups.length;
}
