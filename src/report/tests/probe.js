// Appended to the page by the browser test, which sets FILES. Measures the page as it is laid out
// and replaces it with the findings.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const box = (element) => element.getBoundingClientRect();
const inside = (a, b) =>
  a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

const injected = all("section i, h2 *, nav a *").length;
const outsideReferences = all("[src], [href]")
  .map((element) => element.getAttribute("src") ?? element.getAttribute("href"))
  .filter((target) => !target.startsWith("#") || !document.getElementById(target.slice(1)));

// Images in the document hold back its load event. One that is not well-formed has no size.
const images = FILES.map((file) => Object.assign(new Image(), { src: `plots/${file}`, hidden: true }));
document.body.append(...images);

addEventListener("load", () => {
  for (const section of all("section")) section.style.contentVisibility = "visible";
  const plots = all("figure > svg").filter((plot) => box(plot).width > 300 && box(plot).height > 150);
  const clippedText = [];
  const overlappingText = [];
  for (const plot of plots) {
    const texts = all("text", plot)
      .map((text) => ({ words: text.textContent.trim(), box: box(text) }))
      .filter((text) => text.words);
    texts.forEach((text, index) => {
      if (!inside(text.box, box(plot))) clippedText.push(text.words);
      const other = texts.slice(index + 1).find((other) => overlap(text.box, other.box));
      if (other) overlappingText.push([plot.ariaLabel, text.words, other.words]);
    });
  }

  // No series may shield another's name from the pointer.
  plots[0].scrollIntoView();
  const pointable = all(".series", plots[0]).filter((series) => {
    const { x, y, width, height } = box(series.querySelector("text"));
    return series.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });

  const output = document.createElement("output");
  output.textContent = JSON.stringify({
    headings: all("h2").map((heading) => heading.textContent),
    rows: all("section > .table tbody").map((body) => body.rows.length),
    plots: plots.length,
    filesThatLoad: images.filter((image) => image.naturalWidth > 0).length,
    pointable: pointable.length,
    injected,
    outsideReferences,
    clippedText,
    overlappingText,
    scrollsSideways: document.documentElement.scrollWidth > document.documentElement.clientWidth,
  });
  document.body.replaceChildren(output);
});
