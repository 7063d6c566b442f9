"use strict";

function setUpPlayer(player) {
  const slider = player.querySelector("input[type=range]");
  const playButton = player.querySelector("[name=play]");
  const first = Number(slider.min);
  const last = Number(slider.max);
  const marked = Number(player.dataset.marked);
  // A long stretch may have only some of its frames.
  const frames = [...player.querySelectorAll("[data-frame]")].map((each) => Number(each.dataset.frame));
  const next = () => frames.find((frame) => frame > slider.valueAsNumber) ?? last;
  let timer = null;

  function show(wanted) {
    slider.value = frames.findLast((frame) => frame <= wanted) ?? first;
    const frame = slider.valueAsNumber;
    player.querySelector(".now").classList.remove("now");
    player.querySelector(`[data-frame="${frame}"]`).classList.add("now");
    player.querySelector("output").value = `frame ${frame}`;
    player.querySelector(".stage").ariaLabel = `The scene in frame ${frame}`;
    player.classList.toggle("at-mark", frame === marked);
    player.style.setProperty("--now", frame - first);
  }
  function showAll(frame) {
    const players = player.closest(".together")?.querySelectorAll(".player") ?? [player];
    for (const each of players) each.show(frame);
  }
  function pause() {
    clearInterval(timer);
    timer = null;
    playButton.textContent = "Play";
  }
  function goTo(frame) {
    pause();
    if (!Number.isNaN(frame)) showAll(frame);
  }
  function play() {
    if (timer) return pause();
    if (slider.valueAsNumber === last) showAll(first);
    playButton.textContent = "Pause";
    timer = setInterval(() => {
      showAll(next());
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
  for (const button of player.querySelectorAll("button")) button.onclick = buttons[button.name];
  for (const box of player.querySelectorAll("[type=checkbox]")) {
    box.onchange = () => player.classList.toggle(`without-${box.name}`, !box.checked);
  }
  slider.oninput = () => goTo(slider.valueAsNumber);
  player.onkeydown = (event) => {
    const pressesControl = event.key === " " && event.target.matches("button, [type=checkbox]");
    if (!keys[event.key] || pressesControl || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    keys[event.key]();
  };
  player.show = show;
  show(slider.valueAsNumber);
}

// Without scripts, every tab is shown under its own heading.
function setUpTabs(firstTab) {
  const tabs = [];
  for (let tab = firstTab; tab?.matches(".tab"); tab = tab.nextElementSibling) tabs.push(tab);
  const bar = Object.assign(document.createElement("div"), { className: "tabs" });
  firstTab.before(bar);
  for (const tab of tabs) {
    const button = bar.appendChild(document.createElement("button"));
    button.textContent = tab.firstElementChild.textContent;
    tab.firstElementChild.remove();
    tab.select = button.onclick = () => {
      for (const [index, other] of tabs.entries()) {
        other.hidden = other !== tab;
        bar.children[index].ariaPressed = other === tab;
      }
    };
  }
  firstTab.select();
}

// A link may point into a tab or a fold that is closed.
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  for (let part = target; part; part = part.parentElement) {
    if (part.matches(".tab")) part.select();
    if (part.matches("details")) part.open = true;
  }
  target?.scrollIntoView();
}

function setUpCopy(button) {
  button.onclick = async () => {
    getSelection().selectAllChildren(button.previousElementSibling);
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
}

document.querySelectorAll(".player").forEach(setUpPlayer);
document.querySelectorAll(".tab:not(.tab + .tab)").forEach(setUpTabs);
document.querySelectorAll(".command button").forEach(setUpCopy);
addEventListener("hashchange", reveal);
reveal();
