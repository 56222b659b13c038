
/** @param {number} value @param {number} low @param {number} high */
function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/** Scale maps time to pixels. The view is a fraction of the whole file or, per trace, of each trace. */
class Scale {
  whole = covering(traces);
  perTrace = false;
  from = 0;
  size = 1;
  /** A track's width in pixels. */
  width = 1;

  /** Whether most traces would be specks on one clock, as short jobs over hours are. */
  isSparse() {
    const speck = (this.whole.end - this.whole.start) / 100;
    return traces.filter((trace) => trace.end - trace.start < speck).length * 2 > traces.length;
  }

  /** @param {Row | undefined} trace @returns {{start: number, length: number}} */
  extent(trace) {
    const { start, end } = (this.perTrace && trace) || this.whole;
    return { start, length: Math.max(end - start, 1) };
  }

  /** @param {number} time @param {Row | undefined} trace */
  x(time, trace) {
    const { start, length } = this.extent(trace);
    return (((time - start) / length - this.from) / this.size) * this.width;
  }

  /** @param {number} from @param {number} size */
  show(from, size) {
    this.size = clamp(size, this.smallest(), 1);
    this.from = clamp(from, 0, 1 - this.size);
  }

  /** Ten microseconds: the data is no finer. */
  smallest() {
    return Math.min(1, 10 / this.extent(undefined).length);
  }

  /** @param {number} factor @param {number} [anchor] The part of the width that stays in place. */
  zoom(factor, anchor = 0.5) {
    const size = clamp(this.size / factor, this.smallest(), 1);
    this.show(this.from + (this.size - size) * anchor, size);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.from + (pixels / this.width) * this.size, this.size);
  }

  /** @param {Period} period @param {Row} [trace] */
  fit(period, trace) {
    const { start, length } = this.extent(trace);
    const margin = period.end > period.start ? (period.end - period.start) * 0.05 : 500;
    this.show((period.start - margin - start) / length, (period.end - period.start + 2 * margin) / length);
  }
}

const scale = new Scale();
