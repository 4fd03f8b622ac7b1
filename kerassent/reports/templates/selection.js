// Filtering and counting. A breakdown ignores its own filter, so that its other values stay visible.

const MIN_SAMPLE_SIZE = 10;
const LETTER_VARIANTS = ["aàáâãäå", "cçč", "eèéêëě", "iìíîïıİ", "nñ", "oòóôõöø", "sšş", "uùúûü", "yýÿ", "zž", "'’‘", '"“”'];

// Matches `query` anywhere in a text, whatever its case, spacing and common accents.
function compileSearch(query) {
  const parts = Array.from(query.trim().normalize().toLowerCase().replace(/\s+/g, " "), (character) => {
    if (character === " ") return "\\s+";
    const variants = LETTER_VARIANTS.find((letters) => letters.includes(character));
    return variants ? `[${variants}]` : RegExp.escape(character);
  });
  return parts.length ? new RegExp(parts.join(""), "i") : null;
}

let lastSearch = {};

function searchReviews(data, pattern) {
  if (lastSearch.source !== pattern.source) {
    const matches = new Uint8Array(data.reviewCount);
    for (let column = 0; column < data.textColumns.length; column++) {
      for (let review = 0; review < data.reviewCount; review++) {
        matches[review] ||= pattern.test(data.getText(review, column));
      }
    }
    lastSearch = { source: pattern.source, matches };
  }
  return lastSearch.matches;
}

function maskRange(codes, first, last) {
  const mask = new Uint8Array(codes.length);
  for (let index = 0; index < codes.length; index++) mask[index] = codes[index] >= first && codes[index] <= last;
  return mask;
}

function maskOwners(mask, offsets) {
  const owners = new Uint8Array(offsets.length - 1);
  for (let owner = 0; owner < owners.length; owner++) {
    for (let index = offsets[owner]; index < offsets[owner + 1]; index++) owners[owner] |= mask[index];
  }
  return owners;
}

function intersectMasks(masks, length, ignoredKeys = []) {
  const result = new Uint8Array(length).fill(1);
  for (const [key, mask] of masks) {
    if (!ignoredKeys.includes(key)) for (let index = 0; index < length; index++) result[index] &= mask[index];
  }
  return result;
}

class Selection {
  #reviewMasks = new Map();
  #mentionMasks = new Map();

  constructor(data, state) {
    this.data = data;
    this.state = state;
    for (const { key, level, names, codes } of Object.values(data.dimensions)) {
      if (!state.get(key)) continue;
      const code = names.indexOf(state.get(key)) + 1 || -1;
      const mask = maskRange(codes, code, code);
      if (level === "review") this.#reviewMasks.set(key, mask);
      else this.#mentionMasks.set(key, level === "opinion" ? maskOwners(mask, data.opinionOffsets) : mask);
    }
    if (data.periods && (state.get("from") || state.get("to"))) {
      const { keys } = data.periods;
      const first = keys.findIndex((key) => key >= (state.get("from") ?? ""));
      this.periodRange = [first < 0 ? keys.length : first, keys.findLastIndex((key) => key <= (state.get("to") || "~"))];
      this.#reviewMasks.set("period", maskRange(data.periodCodes, this.periodRange[0] + 1, this.periodRange[1] + 1));
    }
    this.pattern = compileSearch(state.get("search") ?? "");
    if (this.pattern) this.#reviewMasks.set("search", searchReviews(data, this.pattern));
    this.hasMentionFilter = this.#mentionMasks.size > 0;
    this.mentions = this.selectMentions();
    const reviews = this.selectReviews();
    const hasMention = this.hasMentionFilter && maskOwners(this.mentions, data.mentionOffsets);
    this.reviews = data.order.filter((review) => reviews[review] && (!hasMention || hasMention[review]));
  }

  selectReviews(...ignoredKeys) {
    return intersectMasks(this.#reviewMasks, this.data.reviewCount, ignoredKeys);
  }

  selectMentions(...ignoredKeys) {
    return intersectMasks(this.#mentionMasks, this.data.opinionOffsets.length - 1, ignoredKeys);
  }

  // Returns the labels that charts show: the selected one, or all but neutral.
  getVisibleLabels() {
    const { labels } = this.data;
    const selected = labels.filter((label) => label === this.state.get("polarity"));
    return selected.length ? selected : labels.filter((label) => label !== "neutral");
  }

  // Counts reviews for each code of a dimension. `matching` counts those that pass the filters, and
  // `byLabel` those with a matching mention of each polarity. For a dimension of reviews, `totals`
  // counts all reviews of the selected period and groups: the denominator of a share.
  countReviews({ key, level, names, codes }, ignoredKeys = []) {
    const { reviewCount, mentionOffsets, opinionOffsets, labels, dimensions } = this.data;
    const size = names.length + 1;
    const reviews = this.selectReviews(key, ...ignoredKeys);
    const mentions = this.selectMentions(key, ...ignoredKeys);
    const polarities = dimensions.polarity.codes;
    const counts = new Int32Array(size * (labels.length + 1));
    const lastReviews = new Int32Array(counts.length).fill(-1);
    const countOnce = (cell, review) => {
      if (lastReviews[cell] !== review) counts[cell]++;
      lastReviews[cell] = review;
    };
    const isReviewLevel = level === "review";
    const isOpinionLevel = level === "opinion";
    for (let review = 0; review < reviewCount; review++) {
      if (!reviews[review]) continue;
      if (isReviewLevel && !this.hasMentionFilter) countOnce(codes[review], review);
      for (let mention = mentionOffsets[review]; mention < mentionOffsets[review + 1]; mention++) {
        if (!mentions[mention]) continue;
        const start = isOpinionLevel ? opinionOffsets[mention] : isReviewLevel ? review : mention;
        const end = isOpinionLevel ? opinionOffsets[mention + 1] : start + 1;
        for (let index = start; index < end; index++) {
          countOnce(codes[index], review);
          countOnce(polarities[mention] * size + codes[index], review);
        }
      }
    }
    const totals = new Int32Array(size);
    if (isReviewLevel) {
      const population = this.selectReviews(key, "search");
      // A search can only match a review whose text is in the page.
      const isSearchable = this.pattern ? this.data.hasText : population;
      for (let review = 0; review < reviewCount; review++) totals[codes[review]] += population[review] & isSearchable[review];
    }
    const getRow = (row) => counts.subarray(row * size + 1, (row + 1) * size);
    return {
      matching: getRow(0),
      byLabel: new Map(labels.map((label, index) => [label, getRow(index + 1)])),
      totals: totals.subarray(1),
    };
  }
}
