// What pages.py asks of a page in the browser.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const brief = (part) => part.outerHTML.slice(0, 80);
const nextFrame = () => new Promise(requestAnimationFrame);

async function openEverything() {
  for (const fold of all("details")) fold.open = true;
  for (const tab of all(".tab")) tab.classList.add("chosen");
  // Tables refit a frame after they are resized.
  for (const _ of [1, 2, 3]) await nextFrame();
}

function overflowing() {
  const holders = all("nav div, main, .table, pre, .chart, .command");
  return holders.filter((each) => each.scrollWidth > each.clientWidth + 1).map(brief);
}

function watchPrinting() {
  matchMedia("print").addEventListener("change", ({ matches }) => {
    if (!matches) return;
    const unseen = all(".tab > h3, main p, table, .chart, .stage").filter((each) => !each.checkVisibility());
    window.printed = { lost: [...unseen.map(brief), ...overflowing()], width: all("main")[0].clientWidth };
  });
}

function faintText() {
  function light(colour) {
    const [red, green, blue] = colour.match(/[\d.]+/g).map((value) => (value / 255) ** 2.2);
    return 0.05 + 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }
  function ground(part) {
    const colour = getComputedStyle(part).backgroundColor;
    return colour.startsWith("rgba") ? ground(part.parentElement) : colour;
  }
  function isFaint(part) {
    const { fill, color } = getComputedStyle(part);
    const ratio = light(part.tagName === "text" ? fill : color) / light(ground(part));
    return ratio < 3 && ratio > 1 / 3;
  }
  const speaks = (part) => [...part.childNodes].some((each) => each.data?.trim());
  return all("nav *, main *").filter(speaks).filter(isFaint).map(brief);
}

function unreadableLabels() {
  // A label's box has room above and below its letters.
  const meet = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4;
  const leaves = (box, stage) =>
    Math.max(stage.left - box.left, box.right - stage.right, stage.top - box.top, box.bottom - stage.bottom) > 2;
  const frames = all("[data-frame]");
  for (const frame of frames) frame.style.display = "inline";
  const found = frames.flatMap((frame) => {
    const stage = frame.parentElement.getBoundingClientRect();
    const labels = all("text", frame);
    const boxes = labels.map((label) => label.getBoundingClientRect());
    return labels
      .filter((_, k) => leaves(boxes[k], stage) || boxes.slice(0, k).some((box) => meet(box, boxes[k])))
      .map((label) => `${label.textContent} in frame ${frame.dataset.frame}`);
  });
  for (const frame of frames) frame.removeAttribute("style");
  return found;
}

function indistinctShapes() {
  const colour = (path) => getComputedStyle(path).stroke;
  // The canvas is 1,000 wide.
  const isSpeck = (path) => Math.max(path.getBBox().width, path.getBBox().height) < 30;
  return all("[data-frame]").flatMap((frame) => {
    const tracks = all("path.tracks", frame);
    const hasTwin = (path) => tracks.includes(path) && tracks.some((each) => each !== path && colour(each) === colour(path));
    return all("path.marked", frame)
      .filter((path) => hasTwin(path) || (frame.matches(".now") && isSpeck(path)))
      .map((path) => `${path.classList} in frame ${frame.dataset.frame}`);
  });
}

function deadLinks() {
  return all("a").map((link) => link.hash).filter((hash) => all(`[id="${hash.slice(1)}"]`).length !== 1);
}

// Each finding's words, with those of the chart, card or table that it leads to.
function findingsWithEvidence() {
  return all(".findings a").flatMap((link) => {
    let part = document.getElementById(link.hash.slice(1));
    const parts = [part];
    if (!part.matches(".chart, .card, details")) {
      while ((part = part.nextElementSibling) && !part.matches("h2")) parts.push(part);
    }
    if (!parts.some((each) => each.matches(".card") || each.querySelector("table, img"))) return [];
    return [[link.closest("li").textContent, parts.map((each) => each.innerText).join(" ")]];
  });
}

function firstScreen() {
  const shows = (each) => each.getBoundingClientRect().bottom < innerHeight;
  return all("h1, .findings strong").filter(shows).map((each) => each.textContent.trim());
}

function clips() {
  // A card's sentence is about the second of two sides, or else about its first picture.
  function isTold(scene) {
    const [sides, card] = [scene.closest(".together"), scene.closest(".card")];
    return scene === (sides ? all(".scene", sides).at(-1) : card ? all(".scene", card)[0] : scene);
  }
  const states = (stretch) => Array(Number(stretch.style.flexGrow)).fill(stretch.title || stretch.classList[0]);
  return all(".scene").filter(isTold).map((scene) => ({
    caption: (scene.querySelector("figcaption") ?? scene.closest(".card")?.querySelector("p"))?.textContent ?? "",
    first: Number(scene.querySelector(".ends span")?.textContent),
    marked: Number(scene.dataset.marked ?? scene.querySelector(".at-mark [data-frame]")?.dataset.frame),
    lanes: all(".lane", scene).map((lane) => [
      lane.previousElementSibling.textContent.replace("object ", ""),
      [...lane.children].flatMap(states),
    ]),
    tracks: all("text.tracks", scene).map((each) => [Number(each.parentElement.dataset.frame), each.textContent]),
  }));
}

function figures() {
  return all(".chart img, .stage").map((figure) => {
    const holder = figure.closest(".chart:has(.command), .card");
    const follows = (each) => figure.compareDocumentPosition(each) & Node.DOCUMENT_POSITION_FOLLOWING;
    const command = (holder && all(".command code", holder).find(follows)) ?? all("main > .command code")[0];
    return [command?.textContent, figure.src ?? figure.innerHTML];
  });
}
