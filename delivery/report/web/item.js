// Shows one answer at full width, or all of them side by side with that one first.
function startItem(article, own, isSideBySide) {
  const answers = [...article.querySelectorAll(".answer")];
  article.classList.toggle("side-by-side", Boolean(isSideBySide) && answers.length > 1);
  for (const answer of answers) {
    answer.classList.toggle("own", answer === own);
    answer.classList.toggle("other", answer !== own);
  }
}

// Paper cannot be unfolded, so whatever is folded is opened for printing.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll(":is(#summary-view, .item, .runs) details:not([open])");
  for (const details of folded) details.open = true;
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});
