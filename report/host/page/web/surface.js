// SPDX-License-Identifier: MIT

/** Reads the columns in the order and the coding that data.c writes. */
class Unpacker {
  constructor(base64) {
    this.bytes = atob(base64);
    this.at = 0;
  }

  nextCode() {
    let code = 0;
    for (let weight = 1; ; weight *= 128) {
      const byte = this.bytes.charCodeAt(this.at++);
      code += (byte & 127) * weight;
      if (!(byte & 128)) return code;
    }
  }

  /** `width` columns whose cells take turns. */
  columns(width, count, divisor) {
    const columns = Array.from({ length: width }, () => new Float64Array(count));
    const previous = new Float64Array(width);
    for (let row = 0; row < count; row++) {
      for (let i = 0; i < width; i++) {
        const code = this.nextCode();
        if (code) previous[i] += code % 2 ? (code - 1) / 2 : -code / 2;
        columns[i][row] = code ? previous[i] / divisor : NaN;
      }
    }
    return columns;
  }

  column(count, divisor) {
    return this.columns(1, count, divisor)[0];
  }
}

/** The first index of an ascending array that holds `value` or more. */
function lowerBound(values, value) {
  let low = 0;
  let high = values.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The frames that the page holds of one surface: all of them, or for a long
 * recording the telling ones. An "index" counts these; a "row" counts all.
 */
class Surface {
  constructor(description, page, unpacker) {
    Object.assign(this, description);
    this.causes = page.causes;
    this.parts = page.parts;
    this.rows = unpacker.column(this.keptCount, 1);
    for (const metric of this.metrics) {
      metric.values = unpacker.column(this.keptCount, metric.divisor);
      if (!metric.hasEnvelope) continue;
      metric.lows = unpacker.column(this.bucketCount, metric.divisor);
      metric.highs = unpacker.column(this.bucketCount, metric.divisor);
    }
    this.partValues = unpacker.columns(this.parts.length, this.keptCount, 1000);

    this.idleMs = this.partValues[this.parts.findIndex((part) => part.idle)];
    this.isThinned = this.bucketCount > 0;
    this.times = this.metric("time").values;
    this.numbers = this.metric("frame").values;
    this.causeIndices = this.metric("cause").values;
    this.stallFlags = this.metric("stall").values;
    this.nearMisses = this.metric("near_miss").values;
    this.followsIdle = this.metric("idle").values;
    this.activeMs = this.metric("frame_ms").values;
    this.firstS = this.times[0];
    this.lastS = this.times[this.keptCount - 1];
  }

  metric(name) {
    return this.metrics.find((metric) => metric.name === name);
  }

  /** A number, a text, or null where it was not measured. */
  value(metric, index) {
    const value = metric.values[index];
    if (Number.isNaN(value)) return null;
    return metric.texts ? metric.texts[value] ?? null : value;
  }

  /** A frame of a slow phase has a cause too, and is no stall. */
  isStall(index) {
    return this.stallFlags[index] === 1;
  }

  /** Why a frame was late, or null for one that was on time. */
  cause(index) {
    return this.causeIndices[index] ? this.causes[this.causeIndices[index]] : null;
  }

  /** That of its stall, its near miss or its slow phase, if the page holds it. */
  finding(index) {
    const row = this.rows[index];
    if (this.isStall(index) || !this.cause(index)) return this.findings[row];
    return this.slowPhases.find(({ firstRow, endRow }) => firstRow <= row && row < endRow)?.finding;
  }

  /** Its frame time, or the length of a longer freeze after it. */
  longestMs(index) {
    return Math.max(this.activeMs[index] || 0, this.freezes[this.rows[index]] ?? 0) || NaN;
  }

  startS(index) {
    return this.times[index] - (this.activeMs[index] || 0) / 1000;
  }

  /** A line on one of its values, for when the pointer rests on it. */
  describe(index, values, unit) {
    const cause = this.cause(index);
    return `Frame ${this.numbers[index]}: ${formatNumber(values[index])} ${unit}${cause ? `, ${cause.name}` : ""}`;
  }

  /** The index of the earlier stall that made this frame long, or null. */
  heldUpBy(index) {
    const row = this.spikes[this.rows[index]];
    return row === undefined ? null : this.indexOfRow(row);
  }

  /** Null if the page does not hold that frame. */
  indexOfRow(row) {
    const index = this.indexAtOrAfter(this.rows, row);
    return this.rows[index] === row ? index : null;
  }

  /** The GL functions that a frame called, longest first; none if not on the page. */
  callsOf(index) {
    return (this.calls.byRow[this.rows[index]] ?? [])
      .map(([name, count, us]) => ({ name: this.calls.names[name] ?? "", count, ms: us === null ? null : us / 1000 }))
      .sort((a, b) => b.ms - a.ms || b.count - a.count);
  }

  indexAtOrAfter(values, value) {
    return Math.min(lowerBound(values, value), this.keptCount - 1);
  }

  /** The first and one past the last index in a range of time. */
  span({ fromS, toS }) {
    const resolutionS = 1e-6;
    return [lowerBound(this.times, fromS - resolutionS / 2), lowerBound(this.times, toS + resolutionS / 2)];
  }

  indicesIn(range) {
    const [first, end] = this.span(range);
    return Array.from({ length: end - first }, (_, offset) => first + offset);
  }

  slowestIn(range, count) {
    return this.indicesIn(range)
      .filter((index) => !Number.isNaN(this.activeMs[index]))
      .sort((a, b) => this.activeMs[b] - this.activeMs[a])
      .slice(0, count);
  }

  /** The frame that a click means: the highest within reach, else the nearest. */
  frameNear(timeS, reachS, values) {
    const after = this.indexAtOrAfter(this.times, timeS);
    const before = Math.max(after - 1, 0);
    const nearest = timeS - this.times[before] < this.times[after] - timeS ? before : after;
    return this.indicesIn({ fromS: timeS - reachS, toS: timeS + reachS })
      .reduce((best, index) => (values[index] > values[best] ? index : best), nearest);
  }
}

function readTimeline(description, unpacker) {
  if (!description) return null;
  const [kindIndices, laneIndices, percents, ends, lengths] = unpacker.columns(5, description.eventCount, 1);
  const seconds = (microseconds) => microseconds.map((us) => us / 1e6);
  return { ...description, kindIndices, laneIndices, percents, ends: seconds(ends), lengths: seconds(lengths) };
}

function readPage() {
  const text = (id) => document.getElementById(id).content.textContent;
  const page = JSON.parse(text("description"));
  const unpacker = new Unpacker(text("columns"));
  const surfaces = page.surfaces.map((description, index) => new Surface({ ...description, index }, page, unpacker));
  return { surfaces, timeline: readTimeline(page.timeline, unpacker) };
}
