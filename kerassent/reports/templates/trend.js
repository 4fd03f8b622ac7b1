// The trend: one bar chart for each polarity. The period selects are its keyboard equivalent.

const MAX_TICK_COUNT = 6;

function renderTrend(selection) {
  const { data, state, periodRange } = selection;
  const { keys, names, unit } = data.periods;
  const { matching, byLabel, totals } = selection.countReviews({ key: "period", level: "review", names, codes: data.periodCodes });
  const showsShares = state.get("measure") !== "count";
  const series = selection.getVisibleLabels().map((label) => ({ label, title: capitalize(label), counts: byLabel.get(label) }));
  const isNarrowed = selection.hasMentionFilter || selection.pattern;
  if (!state.get("polarity") && (isNarrowed || !showsShares)) {
    series.unshift({ title: isNarrowed ? "All matching reviews" : "All reviews", counts: matching });
  }
  const isSmallSample = (index) => showsShares && totals[index] < MIN_SAMPLE_SIZE;
  const hasLargeSample = names.some((_, index) => !isSmallSample(index));
  const getValue = (counts, index) => counts[index] / (showsShares ? totals[index] || 1 : 1);
  const links = keys.map((key, index) => {
    const value = periodRange?.every((bound) => bound === index) ? "" : key;
    return makeLink({ from: value, to: value });
  });

  const createChart = ({ label, title, counts }) => {
    // A share of a few reviews is noise, and must not determine the scale.
    const maximum = Math.max(...names.map((_, index) => (hasLargeSample && isSmallSample(index) ? 0 : getValue(counts, index))))
      || Math.max(...names.map((_, index) => getValue(counts, index)));
    const columns = names.map((name, index) => {
      const isExcluded = periodRange && (index < periodRange[0] || index > periodRange[1]);
      const share = formatPercent(counts[index] / (totals[index] || 1));
      return createElement(
        "a",
        {
          href: links[index],
          tabindex: -1,
          title: `${name}: ${formatNumber(counts[index])} of ${formatCount(totals[index], "review")} (${share})`,
          class: `${isExcluded ? "excluded" : ""} ${isSmallSample(index) ? "small-sample" : ""}`,
        },
        createElement("i", { style: `height: ${Math.min(100, (100 * getValue(counts, index)) / (maximum || 1))}%` }),
      );
    });
    const scale = createElement("span", { class: "muted" }, `0 to ${(showsShares ? formatPercent : formatNumber)(maximum)}`);
    return createElement(
      "div",
      { "data-polarity": label, role: "group", "aria-label": title },
      createElement("p", { class: "chart-title" }, createElement("b", {}, title), scale),
      createElement("div", { class: "columns" }, ...columns),
    );
  };
  const hasFaintBars = names.some((_, index) => isSmallSample(index) && matching[index]);
  const note = `${showsShares ? `Share of each ${unit}'s reviews` : "Reviews"} ${describeMentions(state)}.`
    + (hasFaintBars ? ` Pale bars rest on fewer than ${MIN_SAMPLE_SIZE} reviews, and may exceed the scale.` : "");
  getElement("trend-charts").replaceChildren(...series.map(createChart), createAxis(names), createElement("p", { class: "note" }, note));
}

function createAxis(names) {
  const minimumStep = Math.ceil(names.length / MAX_TICK_COUNT);
  const step = [1, 2, 3, 4, 6].find((size) => size >= minimumStep) ?? 12 * Math.ceil(minimumStep / 12);
  const ticks = names.flatMap((name, index) => {
    const position = (100 * index) / names.length;
    return index % step || position > 86 ? [] : createElement("span", { style: `left: ${position}%` }, name);
  });
  return createElement("div", { class: "axis", "aria-hidden": true }, ...ticks);
}
