// Element construction and number formats. Users' text enters the page only as text nodes.

const getElement = (id) => document.getElementById(id);

function createElement(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.filter((child) => child !== undefined && child !== false));
  return element;
}

const NUMBER_FORMAT = new Intl.NumberFormat("en");
const LANGUAGE_NAMES = new Intl.DisplayNames("en", { type: "language" });

const formatNumber = (value) => NUMBER_FORMAT.format(value);
const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
const capitalize = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const formatValue = (key, name) => (key === "language" ? formatLanguage(name) : name);

function formatLanguage(code) {
  if (code === "und") return "Undetermined";
  return /^[a-z]{2,3}$/.test(code) ? LANGUAGE_NAMES.of(code) : code;
}

function formatPercent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  return `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

function createBar(fraction) {
  const width = `width: ${Math.min(100, 100 * fraction).toFixed(1)}%`;
  return createElement("span", { class: "bar" }, createElement("i", { style: width }));
}
