// The list of selected reviews, with their terms, opinions and search matches marked.

const REVIEW_PAGE_SIZE = 15;
const EXCERPT_LENGTH = 340;
const EXCERPT_CONTEXT = 110;

function listMentions(data, review) {
  const first = data.mentionOffsets[review];
  return Array.from({ length: data.mentionOffsets[review + 1] - first }, (_, index) => first + index);
}

// Returns the distinct themes that a review mentions with one polarity.
function listThemes(data, review, label) {
  const { polarity, theme } = data.dimensions;
  const mentions = listMentions(data, review).filter((mention) => getName(polarity, mention) === label);
  return [...new Set(mentions.map((mention) => getName(theme, mention)))];
}

// Returns the ranges to mark in one text, in UTF-16 units. The model's offsets count code points.
function findRanges(selection, text, mentions) {
  const { data, pattern } = selection;
  const unitOffsets = [0];
  for (const character of text) unitOffsets.push(unitOffsets.at(-1) + character.length);
  const ranges = mentions.flatMap((mention) => {
    const start = data.spans.termStart[mention];
    const label = getName(data.dimensions.polarity, mention);
    return [
      { kind: "term", label, start, end: start + data.spans.termLength[mention] },
      ...getOpinionRanges(data, mention).map(([start, end]) => ({ kind: "opinion", label, start, end })),
    ];
  }).map((range) => ({ ...range, start: unitOffsets[range.start], end: unitOffsets[range.end] }));
  for (const match of pattern ? text.matchAll(new RegExp(pattern, "gi")) : []) {
    ranges.push({ kind: "match", start: match.index, end: match.index + match[0].length });
  }
  return ranges.filter(({ start, end }) => end > start);
}

function findExcerpt(text, ranges) {
  if (text.length <= EXCERPT_LENGTH + EXCERPT_CONTEXT) return [0, text.length];
  const anchor = (ranges.find(({ kind }) => kind === "match") ?? ranges[0])?.start ?? 0;
  const snapToWord = (offset) => {
    const distance = text.slice(offset, offset + 20).search(/\s/);
    return offset + (distance >= 0 ? distance : /[\udc00-\udfff]/.test(text.charAt(offset)));
  };
  const start = Math.min(anchor - EXCERPT_CONTEXT, text.length - EXCERPT_LENGTH);
  return [start > 20 ? snapToWord(start) : 0, Math.min(text.length, snapToWord(Math.max(start, 0) + EXCERPT_LENGTH))];
}

function markText(text, ranges, [first, last]) {
  const visible = ranges.filter(({ start, end }) => end > first && start < last);
  const offsets = new Set([first, last, ...visible.flatMap(({ start, end }) => [start, end])]);
  const cuts = [...offsets].filter((offset) => offset >= first && offset <= last).sort((a, b) => a - b);
  const fragment = new DocumentFragment();
  cuts.slice(1).forEach((end, index) => {
    const findRange = (kind) => visible.find((range) => range.kind === kind && range.start <= cuts[index] && end <= range.end);
    let node = text.slice(cuts[index], end);
    if (findRange("match")) node = createElement("mark", {}, node);
    const [term, opinion] = ["term", "opinion"].map(findRange);
    if (term) node = createElement("b", { class: "term", "data-polarity": term.label, title: term.label }, node);
    fragment.append(opinion ? createElement("span", { class: "opinion", "data-polarity": opinion.label }, node) : node);
  });
  return fragment;
}

function describeReview(data, review) {
  const attributes = Object.values(data.dimensions).filter(({ level, codes }) => level === "review" && codes[review]).map((dimension) => {
    const name = formatValue(dimension.key, getName(dimension, review));
    return dimension.key === "language" ? name : `${dimension.title} ${name}`;
  });
  const date = data.dates && (data.dates[data.dateCodes[review] - 1] ?? "undated");
  const parts = [`${data.rowUnit} ${data.sourceRows[review]}`, date, ...attributes].filter(Boolean);
  return createElement("p", { class: "muted" }, ...parts.flatMap((part, index) => [index > 0 && " · ", createElement("bdi", {}, part)]));
}

function createReview(selection, review, isExpanded = false) {
  const { data } = selection;
  const mentions = listMentions(data, review).filter((mention) => isExpanded || selection.mentions[mention]);
  const item = createElement("li", {}, describeReview(data, review));
  let isTruncated = false;
  data.textColumns.forEach((name, column) => {
    const text = data.getText(review, column);
    if (!text.trim()) return;
    const ranges = findRanges(selection, text, mentions.filter((mention) => data.spans.column[mention] === column));
    const [first, last] = isExpanded ? [0, text.length] : findExcerpt(text, ranges);
    isTruncated ||= last - first < text.length;
    if (data.textColumns.length > 1) item.append(createElement("p", { class: "muted" }, createElement("b", {}, name)));
    item.append(createElement("p", { class: "text", dir: "auto" }, first > 0 && "…", markText(text, ranges, [first, last]), last < text.length && " …"));
  });
  for (const label of isExpanded ? data.labels : []) {
    const themes = listThemes(data, review, label);
    if (themes.length) item.append(createElement("p", { class: "muted" }, `${capitalize(label)}: ${themes.join(", ")}`));
  }
  const toggle = () => {
    const replacement = createReview(selection, review, !isExpanded);
    item.replaceWith(replacement);
    replacement.querySelector("button").focus();
  };
  if (isExpanded || isTruncated || mentions.length) {
    const caption = isExpanded ? "Show less" : isTruncated ? "Show the full review" : "Show its themes";
    item.append(createElement("button", { class: "text-button", "aria-expanded": isExpanded, onclick: toggle }, caption));
  }
  return item;
}

function renderReviews(selection) {
  const list = getElement("reviews");
  const reviews = selection.reviews.filter((review) => selection.data.hasText[review]);
  const omittedCount = selection.reviews.length - reviews.length;
  const appendPage = () => {
    const page = reviews.slice(list.children.length, list.children.length + REVIEW_PAGE_SIZE);
    list.append(...page.map((review) => createReview(selection, review)));
    getElement("more-reviews").hidden = list.children.length === reviews.length;
    getElement("review-status").textContent = !selection.reviews.length
      ? "No review matches these filters."
      : `Showing ${formatNumber(list.children.length)} of ${formatNumber(reviews.length)}.`
        + (omittedCount ? ` The text of ${formatNumber(omittedCount)} more is not in this page.` : "");
  };
  list.replaceChildren();
  appendPage();
  getElement("more-reviews").onclick = appendPage;
}
