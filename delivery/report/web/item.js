// Marking the words that a correction changed. Chinese and Japanese have no spaces, so there a character is a word.

const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}";
const WORD = new RegExp(`\\s*(?:[${UNSPACED}]\\p{M}*|(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])+|\\S)`, "gu");
const MOST_PAIRS = 16e6;
const ALIKE = 0.6;

// Texts become text nodes, here and nowhere else: nothing on this page is ever parsed as HTML.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

// Each word comes with the space before it.
const wordsOf = (text) => text.match(WORD) ?? [];

// The share of the longer text's pairs of neighbouring words, and of its words, that the other has too.
function likeness(one, other) {
  const [first, second] = [one, other].map((text) => {
    const words = wordsOf(text).map((word) => word.trim());
    return [...words, ...words.slice(1).map((word, at) => `${words[at]} ${word}`)];
  });
  const left = new Map();
  for (const part of first) left.set(part, (left.get(part) ?? 0) + 1);
  const shared = second.filter((part) => left.get(part) > 0 && left.set(part, left.get(part) - 1));
  return shared.length / Math.max(first.length, second.length, 1);
}

// The new text as nodes, with <del> and <ins> around what is outside the longest common subsequence.
function markChanges(before, after) {
  const [old, now] = [wordsOf(before), wordsOf(after)];
  if (old.length * now.length > MOST_PAIRS) return [after];
  const [a, b] = [old, now].map((words) => words.map((word) => word.trim()));
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const runs = [];
  const add = (tag, word) => (runs.at(-1)?.[0] === tag ? (runs.at(-1)[1] += word) : runs.push([tag, word]));
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (a[i] === b[j]) add("", (i++, now[j++]));
    else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) add("del", old[i++]);
    else add("ins", now[j++]);
  }
  return runs.flatMap(([tag, words]) => (tag ? [words.match(/^\s*/)[0], element(tag, {}, words.trimStart())] : words));
}

// Shows one system's answer at full width, or all of them side by side with that one first.
function startItem(article, system, isSideBySide) {
  const answers = [...article.querySelectorAll(".answer")];
  const own = answers.find((answer) => answer.dataset.system === system) ?? answers[0];
  article.classList.toggle("side-by-side", Boolean(isSideBySide) && answers.length > 1);
  for (const answer of answers) {
    answer.classList.toggle("own", answer === own);
    answer.classList.toggle("other", answer !== own);
  }
}

// Paper cannot be unfolded, so whatever is folded in an open response is opened for printing.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll(".item details:not([open])");
  for (const details of folded) details.open = true;
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});
