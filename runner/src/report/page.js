"use strict";
// A list shows this many items, and this many more with each click.
const PAGE = 50;

const data = id => JSON.parse(document.getElementById(id).textContent);
const [codes, causes, rows, chunkSize, isWhole] = data("run");
const tests = rows.map(([name, code, worker, start, elapsed], index) => ({ index, name, code: codes[code], worker, start, elapsed }));
const chunks = new Map();

// Strings become text nodes, so nothing that a test printed is ever markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children) element.append(child);
  return element;
}

// A <details> whose content is made when it is first opened.
function folding(className, heading, content, isOpen) {
  const details = make("details", className, make("summary", "", ...heading));
  let isFilled = false;
  const fill = () => {
    if (!isFilled) details.append(...content());
    isFilled = true;
  };
  details.firstChild.addEventListener("click", fill);
  details.addEventListener("toggle", fill);
  if (isOpen) {
    details.open = true;
    fill();
  }
  return details;
}

function paged(items, show, size = PAGE) {
  const more = make("button", "more");
  const list = make("div", "", more);
  let count = 0;
  const extend = step => {
    more.before(...items.slice(count, count + step).map((item, index) => show(item, count + index)));
    count += step;
    more.hidden = count >= items.length;
    more.textContent = `Show more (${items.length - count} left)`;
  };
  more.addEventListener("click", () => extend(PAGE));
  extend(size);
  return list;
}

// The lines of a unified diff, old beside new.
function sideBySide(lines) {
  const table = make("table", "diff", make("tr", "", make("th", "", lines[0].slice(4)), make("th", "", lines[1].slice(4))));
  const cell = (style, text) => (text === undefined ? make("td") : make("td", style, text));
  let [removed, added] = [[], []];
  const flush = () => {
    for (let index = 0; index < Math.max(removed.length, added.length); index++) {
      table.append(make("tr", "", cell("bad", removed[index]), cell("good", added[index])));
    }
    [removed, added] = [[], []];
  };
  for (const line of lines.slice(2)) {
    if (line[0] === "-") {
      removed.push(line.slice(1));
    } else if (line[0] === "+") {
      added.push(line.slice(1));
    } else if (line[0] === " ") {
      flush();
      table.append(make("tr", "", cell("", line.slice(1)), cell("", line.slice(1))));
    } else {
      flush();
      table.append(make("tr", "", Object.assign(make("th", "heading", line), { colSpan: 2 })));
    }
  }
  flush();
  return table;
}

// What a test printed, as text with a table for each diff.
function output(text) {
  const lines = text.trimEnd().split("\n");
  const content = lines.map(line => line.replace(/^(# )?\| /, ""));
  const blocks = [];
  for (let index = 0; index < lines.length; ) {
    if (content[index].startsWith("--- ") && content[index + 1]?.startsWith("+++ ")) {
      const start = index;
      for (index += 2; index < lines.length && /^([-+ @\\]|\.\.\. )/.test(content[index]); ) index++;
      blocks.push(sideBySide(content.slice(start, index)));
      continue;
    }
    if (blocks.at(-1)?.tagName !== "PRE") blocks.push(make("pre"));
    const line = lines[index++] + "\n";
    const style = line.includes("error: ") ? "bad" : /^(?!(# )?\| ).* RUN: /.test(line) ? "heading" : "";
    blocks.at(-1).append(style ? make("span", style, line) : line);
  }
  return blocks;
}

function account(test) {
  const number = Math.floor(test.index / chunkSize);
  if (!chunks.has(number)) chunks.set(number, data(`output-${number}`));
  const [summary, transcript, rerun, flakiness] = chunks.get(number)[test.index % chunkSize];
  const parts = summary ? output(summary) : [];
  if (flakiness) parts.unshift(make("p", "doubtful", `Flaky: ${flakiness} (* marks a flip with no change)`));
  if (rerun) parts.push(make("p", "", "Rerun: ", make("code", "", rerun)));
  if (transcript && transcript !== summary) parts.push(folding("", ["All commands"], () => output(transcript), !summary));
  return parts;
}

function showTest(test, isOpen) {
  const time = make("time", "", `${(test.elapsed / 1e6).toFixed(3)} s`);
  const heading = [make("b", test.code.style, test.code.name), " ", make("span", "", test.name), " ", time];
  return folding("test", heading, () => account(test), isOpen);
}

function showCauses() {
  const show = (cause, rank) => {
    const heading = [make("b", "bad", String(cause.tests.length)), " ", make("span", "", cause.title)];
    // The smallest test comes first, and is open.
    const members = () => [paged(cause.tests, (index, place) => showTest(tests[index], place === 0), 10)];
    return folding("cause", heading, members, rank === 0);
  };
  document.getElementById("causes").hidden = causes.length === 0;
  document.querySelector("#causes div").append(paged(causes, show, 20));
}

// Failures first, then what deserves a look. Names stay sorted within each.
const urgency = test => (test.code.fails ? 2 : ["FLAKYPASS", "FIXED"].includes(test.code.name) ? 1 : 0);
const byUrgency = list => list.toSorted((one, other) => urgency(other) - urgency(one));

function showFolders() {
  const newFolder = name => ({ name, ran: 0, failed: 0, folders: new Map(), tests: [] });
  const top = newFolder("");
  for (const test of tests) {
    const [suite, ...path] = test.name.split(" :: ");
    let folder = top;
    for (const name of [suite, ...path.join(" :: ").split("/").slice(0, -1)]) {
      if (!folder.folders.has(name)) folder.folders.set(name, newFolder(name));
      folder = folder.folders.get(name);
      folder.ran += test.code.ran;
      folder.failed += test.code.fails;
    }
    folder.tests.push(test);
  }
  const content = folder => {
    const worstFirst = [...folder.folders.values()].sort((one, other) => other.failed - one.failed);
    const own = () => [paged(byUrgency(folder.tests), test => showTest(test))];
    if (worstFirst.length === 0) return own();
    const parts = [paged(worstFirst, inner => show(inner, folder === top && worstFirst.length === 1), 20)];
    if (folder.tests.length > 0) parts.push(folding("", [`Tests in the folder itself (${folder.tests.length})`], own));
    return parts;
  };
  const show = (folder, isOpen) => {
    const passed = folder.ran - folder.failed;
    // Rounded down, so that only a folder without failures has 100%.
    const rate = folder.ran ? `${passed} of ${folder.ran}, ${(Math.floor((1000 * passed) / folder.ran) / 10).toFixed(1)}%` : "none ran";
    const meter = Object.assign(make("meter"), { max: folder.ran, value: passed });
    const heading = [make("span", "", folder.name), " ", make("span", folder.failed ? "rate bad" : "rate", rate, meter)];
    return folding("folder", heading, () => content(folder), isOpen && folder.folders.size > 0);
  };
  document.getElementById("folders").hidden = !isWhole;
  if (tests.length > 0) document.querySelector("#folders div").append(...content(top));
}

const box = document.getElementById("filter");
const chosenCodes = new Set();
const searchable = byUrgency(tests).map(test => [test, `${test.code.name} ${test.name}`.toLowerCase()]);

function showTests(only) {
  const words = box.value.toLowerCase().split(/\s+/);
  const fits = ([test, text]) => (chosenCodes.size === 0 || chosenCodes.has(test.code)) && words.every(word => text.includes(word));
  const shown = only ? [only] : searchable.filter(fits).map(([test]) => test);
  document.getElementById("shown").textContent = `${shown.length} of ${tests.length} match`;
  document.querySelector("#tests div").replaceChildren(paged(shown, test => showTest(test, shown.length === 1)));
}

function showCodes() {
  for (const code of codes) {
    const button = make("button", code.style, `${code.label}: ${code.count}`);
    button.ariaPressed = "false";
    button.addEventListener("click", () => {
      if (!chosenCodes.delete(code)) chosenCodes.add(code);
      button.ariaPressed = String(chosenCodes.has(code));
      showTests();
    });
    document.getElementById("codes").append(button);
  }
}

function showTimeline() {
  const [width, height] = [2400, 28];
  // Failures are drawn last, so that no neighbour hides one.
  const timed = byUrgency(tests.filter(test => test.elapsed > 0)).reverse();
  const end = timed.reduce((end, test) => Math.max(end, test.start + test.elapsed), 1);
  const workers = [...new Set(timed.map(test => test.worker))].sort((one, other) => one - other);
  const lanes = new Map(workers.map((worker, lane) => [worker, lane]));
  const canvas = Object.assign(document.querySelector("canvas"), { width, height: height * workers.length });
  const span = test => [(width * test.start) / end, Math.max((width * test.elapsed) / end - 1, 2)];
  const pen = canvas.getContext("2d");
  const colours = { good: "#2da44e", bad: "#e5534b", doubtful: "#d4a72c" };
  for (const test of timed) {
    const [left, length] = span(test);
    pen.fillStyle = colours[test.code.style];
    pen.fillRect(left, lanes.get(test.worker) * height, length, height - 4);
  }
  document.querySelector("#timeline small").textContent = `${(end / 1e6).toFixed(3)} s, a row for each worker`;
  const testAt = ({ offsetX, offsetY }) => {
    const [x, y] = [offsetX, offsetY].map(offset => (offset * width) / canvas.clientWidth);
    const covers = ([left, length]) => left <= x && x <= left + length;
    return timed.findLast(test => lanes.get(test.worker) === Math.floor(y / height) && covers(span(test)));
  };
  canvas.addEventListener("mousemove", event => (canvas.title = testAt(event)?.name ?? ""));
  canvas.addEventListener("click", event => {
    const test = testAt(event);
    if (!test) return;
    box.value = test.name;
    showTests(test);
    box.scrollIntoView();
  });
}

box.addEventListener("input", () => showTests());
showCauses();
showFolders();
showCodes();
showTests();
showTimeline();
