// How numbers read. Python spells them too, for saved pictures, and a browser test holds the two equal.

// JSON has no NaN or infinity, so the trace spells them as strings.
/** @param {number | string} x */
export function decode(x) {
  return typeof x === "number" ? x : ({ inf: Infinity, "-inf": -Infinity }[x] ?? NaN);
}

function signed(x, spell) {
  if (Number.isNaN(x)) return "NaN";
  const size = Number.isInteger(x) && Math.abs(x) < 1e15 ? Math.abs(x) : Number(Math.abs(x).toPrecision(7)); // as in a trace
  return (x < 0 ? "−" : "") + (size === Infinity ? "∞" : spell(size));
}

// Only an exact number loses its zeros: 100,001 is 1.0e5.
function scientific(size, decimals) {
  const rounded = size.toExponential(decimals);
  const [digits, power] = rounded.split("e");
  return `${Number(rounded) === size ? Number(digits) : digits}e${Number(power)}`;
}

// What fits in a cell. A rounded number keeps its point, so "1.0" is near 1 and "1" is 1.
/** @type {(x: number) => string} */
export function short(x) {
  return signed(x, (size) => {
    if (size >= 1e5 || (size > 0 && size < 0.001)) return scientific(size, 1);
    if (String(size).length <= 5) return String(size);
    return size >= 99.95 ? size.toFixed(0) : size.toPrecision(size < 1 ? 2 : 3);
  });
}

export function precise(x) {
  return signed(x, (size) => {
    if (size >= 1e6 || (size > 0 && size < 1e-4)) return scientific(size, 2);
    if (size >= 999.95) return size.toFixed(0);
    const rounded = Number(size.toPrecision(4));
    return Number.isInteger(rounded) && rounded !== size ? size.toPrecision(4) : String(rounded);
  });
}

// A factor or a term of a sum: negative numbers go in brackets.
export function term(x) {
  return x < 0 ? `(${precise(x)})` : precise(x);
}

/** @param {number} count */
export function bytes(count) {
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(count, 1)) / 3));
  return `${Number((count / 1000 ** unit).toPrecision(3))} ${[count === 1 ? "byte" : "bytes", "kB", "MB", "GB"][unit]}`;
}

// Only all is 100%, and only none is 0%.
/** @param {number} share */
export function percent(share) {
  const rounded = Math.round(100 * share);
  return share > 0 && rounded === 0 ? "<1%" : share < 1 && rounded === 100 ? ">99%" : `${rounded}%`;
}
