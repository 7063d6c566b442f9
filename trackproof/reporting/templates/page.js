"use strict";

const printing = matchMedia("print");

// Players side by side are one player: the first has the controls, and all have the keys.
function setUpPlayers(players) {
  const slider = players[0].querySelector("input[type=range]");
  const playButton = players[0].querySelector("[name=play]");
  const all = (selector) => players.flatMap((player) => [...player.querySelectorAll(selector)]);
  const first = Number(slider.min);
  const last = Number(slider.max);
  const marked = Number(players[0].dataset.marked);
  // A long stretch may have only some of its frames.
  const frames = [...players[0].querySelectorAll("[data-frame]")].map((each) => Number(each.dataset.frame));
  const next = () => frames.find((frame) => frame > slider.valueAsNumber) ?? last;
  let timer = null;

  function show(wanted) {
    const frame = frames.findLast((each) => each <= wanted) ?? first;
    for (const each of all("input[type=range]")) each.value = frame;
    for (const each of all("[data-frame]")) each.classList.toggle("now", each.dataset.frame === `${frame}`);
    for (const player of players) {
      player.querySelector("output").value = `frame ${frame}`;
      player.querySelector(".stage").ariaLabel = `The scene in frame ${frame}`;
      player.classList.toggle("at-mark", frame === marked);
      player.style.setProperty("--now", frame - first);
    }
  }
  function showLayer({ name, checked }) {
    for (const box of all(`[type=checkbox][name=${name}]`)) box.checked = checked;
    for (const player of players) player.classList.toggle(`without-${name}`, !checked);
  }
  function pause() {
    clearInterval(timer);
    timer = null;
    playButton.textContent = "Play";
  }
  function goTo(frame) {
    pause();
    if (!Number.isNaN(frame)) show(frame);
  }
  function play() {
    if (timer) return pause();
    if (slider.valueAsNumber === last) show(first);
    playButton.textContent = "Pause";
    timer = setInterval(() => {
      show(next());
      if (slider.valueAsNumber === last) pause();
    }, 160);
  }

  const back = () => goTo(slider.valueAsNumber - 1);
  const forward = () => goTo(next());
  const mark = () => goTo(marked);
  const buttons = { back, forward, play, mark };
  const keys = {
    ArrowLeft: back,
    ArrowRight: forward,
    Home: () => goTo(first),
    End: () => goTo(last),
    " ": play,
    m: mark,
  };
  for (const button of all("button")) button.onclick = buttons[button.name];
  for (const box of all("[type=checkbox]")) box.onchange = () => showLayer(box);
  slider.oninput = () => goTo(slider.valueAsNumber);
  for (const player of players) {
    player.onkeydown = (event) => {
      const pressesControl = event.key === " " && event.target.matches("button, [type=checkbox]");
      if (!keys[event.key] || pressesControl || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      keys[event.key]();
    };
  }
  // After Back, a browser may put the controls as they were left, and tell nobody.
  function followControls() {
    goTo(slider.valueAsNumber);
    all("[type=checkbox]").forEach(showLayer);
  }
  addEventListener("pageshow", () => setTimeout(followControls));
  followControls();
}

// Without scripts, and in print, every tab is shown under its own heading.
function setUpTabs(firstTab) {
  const tabs = [];
  for (let tab = firstTab; tab?.matches(".tab"); tab = tab.nextElementSibling) tabs.push(tab);
  const group = Object.assign(document.createElement("div"), { className: "tabbed" });
  const bar = Object.assign(document.createElement("div"), { className: "tabs" });
  firstTab.before(group);
  group.append(bar, ...tabs);
  for (const tab of tabs) {
    const button = bar.appendChild(document.createElement("button"));
    button.textContent = tab.firstElementChild.textContent;
    tab.select = button.onclick = () => {
      for (const [index, other] of tabs.entries()) {
        other.classList.toggle("chosen", other === tab);
        bar.children[index].ariaPressed = other === tab;
      }
    };
  }
  firstTab.select();
}

// A link may point into a tab or a fold that is closed.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  for (let part = target; part; part = part.parentElement) {
    if (part.matches(".tab")) part.select();
    if (part.matches("details")) part.open = true;
  }
  target?.scrollIntoView();
  if (target?.matches(".card")) target.querySelector(".player")?.focus({ preventScroll: true });
}

function setUpTable(holder) {
  const [top, ...rows] = holder.querySelector("table").rows;
  function fit() {
    holder.classList.remove("stacked");
    if (holder.scrollWidth <= holder.clientWidth) return;
    for (const cell of rows.flatMap((row) => [...row.cells])) {
      cell.dataset.heading = top.cells[cell.cellIndex].textContent;
      cell.classList.toggle("long", cell.textContent.length > 45);
    }
    holder.classList.add("stacked");
  }
  let width = 0;
  new ResizeObserver(() => {
    if (holder.clientWidth === width) return;
    width = holder.clientWidth;
    // In the next frame, since the holder's own height changes.
    requestAnimationFrame(fit);
  }).observe(holder);
  // Paper has a width of its own, of which no observer hears.
  printing.addEventListener("change", fit);
}

function setUpCopy(button) {
  button.onclick = async () => {
    const command = button.previousElementSibling;
    getSelection().selectAllChildren(command);
    let copied = true;
    try {
      await navigator.clipboard.writeText(command.textContent);
    } catch {
      copied = document.execCommand("copy");
    }
    button.textContent = copied ? "Copied" : "Selected: copy it";
    setTimeout(() => (button.textContent = "Copy"), 2500);
  };
}

for (const group of document.querySelectorAll(".together")) setUpPlayers([...group.querySelectorAll(".player")]);
for (const player of document.querySelectorAll(".player:not(.together .player)")) setUpPlayers([player]);
document.querySelectorAll(".tab:not(.tab + .tab)").forEach(setUpTabs);
document.querySelectorAll(".table").forEach(setUpTable);
document.querySelectorAll(".command button").forEach(setUpCopy);
// The same link again changes no hash. The browser moves the focus after the click, so wait for it.
addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#']");
  if (link) setTimeout(() => reveal(link.hash));
});
addEventListener("hashchange", () => reveal(location.hash));
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((fold) => (fold.open = true)));
reveal(location.hash);
