// Numbers and words, as the page writes and compares them.

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const grouped = new Intl.NumberFormat("en-US").format;
const counted = (count, one, many = `${one}s`) => `${grouped(count)} ${count === 1 ? one : many}`;

/** Join some sentences, or the names of some classes. Those that are false or empty drop out. */
const spaced = (...parts) => parts.filter(Boolean).join(" ");

const capitalized = (text) => text[0].toUpperCase() + text.slice(1);

/** Join some texts as in "a, b and c". */
const inProse = (texts) =>
  texts.length < 2 ? texts.join("") : `${texts.slice(0, -1).join(", ")} and ${texts.at(-1)}`;

/** Write a level as Python does, since it names a column of the download. */
function exact(value) {
  if (!Number.isFinite(value)) return value > 0 ? "inf" : "-inf";
  const [digits, power] = value.toExponential().split("e");
  if (power >= -4 && power < 16) return String(value);
  return `${digits}e${power[0]}${power.slice(1).padStart(2, "0")}`;
}

/** Write a share as a percentage. Round down, so that one under a limit never reaches it. */
const shareText = (share) => `${Math.floor(share * 1000 + 1e-6) / 10}%`;

const parseExact = (text) => Number(text.replace("inf", "Infinity"));

// Letters that Unicode does not split into a plain one and an accent.
const PLAIN_LETTERS = { ß: "ss", æ: "ae", đ: "d", ð: "d", ı: "i", ł: "l", œ: "oe", ø: "o" };

/** Drop what a reader would not think of typing: case, accents and outer spaces. */
function normalized(text) {
  const lower = text.trim().toLowerCase();
  if (/^[ -~]*$/.test(lower)) return lower;
  const bare = lower.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return bare.replace(/[ßæđðıłœø]/g, (letter) => PLAIN_LETTERS[letter]);
}

/** Give each text's place in the order of the alphabet, in which ST2 comes before ST10. */
function ranksOf(texts) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const order = [...texts.keys()].sort((a, b) => compare(texts[a], texts[b]));
  const ranks = new Float64Array(texts.length);
  order.forEach((text, rank) => (ranks[text] = rank));
  return ranks;
}

/** Make a function that fits one of some texts in a length, by dropping first what they share. */
function shortener(texts) {
  let prefix = texts[0] ?? "";
  let suffix = prefix;
  for (const text of texts) {
    while (!text.startsWith(prefix)) prefix = prefix.slice(0, -1);
    while (!text.endsWith(suffix)) suffix = suffix.slice(1);
    if (!prefix && !suffix) break;
  }
  // Only whole words and numbers may go.
  prefix = prefix.replace(/[\p{L}\d]*$/u, "");
  suffix = suffix.replace(/^[\p{L}\d]*/u, "");

  return (text, length) => {
    if (text.length > length && suffix && text.endsWith(suffix)) {
      text = `${text.slice(0, -suffix.length)}…`;
    }
    if (text.length > length && prefix && text.startsWith(prefix)) {
      text = `…${text.slice(prefix.length)}`;
    }
    if (text.length <= length) return text;
    const front = Math.floor(length / 3);
    return `${text.slice(0, front)}…${text.slice(front + 1 - length)}`;
  };
}

/** Give round numbers between two, about `rough` apart. */
function roundNumbers(low, high, rough, leastStride = 0) {
  const power = 10 ** Math.floor(Math.log10(rough));
  const fitting = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const stride = Math.max(fitting, leastStride);
  const first = Math.ceil(low / stride);
  const length = Math.floor(high / stride) - first + 1;
  return Array.from({ length }, (_, at) => Number(((first + at) * stride).toPrecision(14)));
}
