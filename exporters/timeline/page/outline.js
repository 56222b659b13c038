
/** Above this many rows, a pipe's holders start folded. */
const FEW_ROWS = 200;

/** Outline decides which rows are listed. */
class Outline {
  /** The rows asked for, or null for all. Their ancestors are listed as context. @type {Set<number> | null} */
  wanted = null;
  /** @type {Set<number>} */
  folded = new Set();
  /** The rows that have something to unfold. @type {Set<number>} */
  parents = new Set();
  /** @type {number[]} */
  listed = [];

  showAll() {
    const named = new Set(findings.flatMap((f) => f.parties ?? []).filter((p) => p.role === "pipe").map((p) => p.row));
    const crowded = named.size > 0 || rows.length > FEW_ROWS;
    this.wanted = null;
    this.folded = new Set([...rows.keys()].filter((index) => crowded && rows[index].kind === "pipe" && !named.has(index)));
    this.update();
  }

  /** A pipe brings its holders. @param {number[]} indexes */
  showOnly(indexes) {
    this.wanted = new Set(indexes.flatMap((index) => [index, ...holdersOf(index)]));
    this.folded.clear();
    this.update();
  }

  /** @param {number} index @param {boolean} folded */
  fold(index, folded) {
    if (folded) this.folded.add(index);
    else this.folded.delete(index);
    this.update();
  }

  /** Unfolds what is above a row. @param {number} index */
  reveal(index) {
    for (let up = rows[index].parent; up >= 0; up = rows[up].parent) this.folded.delete(up);
    this.update();
  }

  update() {
    this.parents.clear();
    const kept = (/** @type {number} */ index) => !this.wanted || this.wanted.has(index) || this.parents.has(index);
    for (let index = rows.length - 1; index >= 0; index--) {
      if (kept(index)) this.parents.add(rows[index].parent);
    }
    this.listed = [];
    let foldedAt = Infinity;
    for (let index = 0; index < rows.length; index++) {
      if (depths[index] > foldedAt || !kept(index)) continue;
      this.listed.push(index);
      foldedAt = this.folded.has(index) ? depths[index] : Infinity;
    }
  }
}

const outline = new Outline();

/** The rows with this pid, or with this text in their name or arguments. @param {string} query */
function rowsMatching(query) {
  const text = query.toLowerCase();
  // A pid must match whole, or 812 would find 1812 and port 8120.
  const number = /^\d+$/.test(text) ? new RegExp(`(?<!\\d)${text}(?!\\d)`) : null;
  return [...rows.keys()].filter((index) => {
    const { kind, pid, name, pipeId, detail = "" } = rows[index];
    if (kind === "trace") return false;
    if (!number) return `${name}\n${detail}`.toLowerCase().includes(text);
    return pid === Number(text) || number.test(name) || pipeId === text;
  });
}
