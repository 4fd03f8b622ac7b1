// Decoding of the blocks that payload.py writes. In every array of codes, 0 means no value.

const DECODING_BATCH_SIZE = 5000;

async function decompressBlock(name) {
  const stream = new Response(Uint8Array.fromBase64(getElement(`${name}-block`).textContent)).body;
  const response = new Response(stream.pipeThrough(new DecompressionStream("gzip")));
  return new Uint8Array(await response.arrayBuffer());
}

function addBytePlane(array, plane, shift) {
  if (!shift) array.set(plane);
  else for (let index = 0; index < plane.length; index++) array[index] |= plane[index] << shift;
}

function decodeArrays(bytes) {
  let offset = bytes.indexOf(10) + 1;
  const metadata = JSON.parse(new TextDecoder().decode(bytes.subarray(0, offset)));
  const arrays = {};
  for (const [name, length, width] of metadata.arrays) {
    arrays[name] = new Int32Array(length);
    for (let plane = 0; plane < width; plane++, offset += length) {
      addBytePlane(arrays[name], bytes.subarray(offset, offset + length), 8 * plane);
    }
  }
  return { ...metadata, arrays };
}

// Returns offsets such that item i owns the indices from offsets[i] up to offsets[i + 1].
function computeOffsets(counts) {
  const offsets = new Int32Array(counts.length + 1);
  for (let index = 0; index < counts.length; index++) offsets[index + 1] = offsets[index] + counts[index];
  return offsets;
}

// Returns a function from an index to that NUL-separated text. Texts are decoded on first use, or
// in the background, so that the page opens without waiting for all of them.
function createTextDecoder(bytes) {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const starts = [0];
  for (let end = bytes.indexOf(0); end >= 0; end = bytes.indexOf(0, end + 1)) starts.push(end + 1);
  const texts = new Array(starts.length);
  starts.push(bytes.length + 1);
  const decodeText = (index) => (texts[index] ??= decoder.decode(bytes.subarray(starts[index], starts[index + 1] - 1)));
  const decodeBatch = (first) => {
    const end = Math.min(first + DECODING_BATCH_SIZE, texts.length);
    for (let index = first; index < end; index++) decodeText(index);
    if (end < texts.length) setTimeout(decodeBatch, 0, end);
  };
  setTimeout(decodeBatch, 0, 0);
  return decodeText;
}

async function loadData() {
  const [counts, spans, textBytes] = await Promise.all(["counts", "spans", "texts"].map(decompressBlock));
  const { arrays, dimensions, ...metadata } = decodeArrays(counts);
  const { hasText, ...spanArrays } = decodeArrays(spans).arrays;
  const decodeText = createTextDecoder(textBytes);
  const textOffsets = computeOffsets(hasText);
  const columnCount = metadata.textColumns.length;
  for (const [key, dimension] of Object.entries(dimensions)) Object.assign(dimension, { key, codes: arrays[key] });
  // Reviews outside the trend sort last, so that a mistyped year does not lead the list.
  const reviewsByDate = [];
  hasText.forEach((_, review) => (reviewsByDate[arrays.period?.[review] ? arrays.date[review] : 0] ??= []).push(review));
  return {
    ...metadata,
    dimensions,
    order: reviewsByDate.reverse().flat(),
    hasText,
    spans: spanArrays,
    labels: dimensions.polarity.names,
    reviewCount: hasText.length,
    dateCodes: arrays.date,
    periodCodes: arrays.period,
    mentionOffsets: computeOffsets(arrays.mentionCount),
    opinionOffsets: computeOffsets(arrays.opinionCount),
    getText: (review, column) => (hasText[review] ? decodeText(textOffsets[review] * columnCount + column) : ""),
  };
}

// Returns the code point ranges of a mention's opinions.
function getOpinionRanges(data, mention) {
  const { termStart, opinionDistance, opinionLength } = data.spans;
  const ranges = [];
  for (let opinion = data.opinionOffsets[mention]; opinion < data.opinionOffsets[mention + 1]; opinion++) {
    const distance = opinionDistance[opinion]; // The lowest bit is the sign.
    const start = termStart[mention] + (distance & 1 ? -1 : 1) * (distance >> 1);
    ranges.push([start, start + opinionLength[opinion]]);
  }
  return ranges;
}

const getName = (dimension, index) => dimension.names[dimension.codes[index] - 1];
