const box = document.getElementById("filter");
const buttons = [...document.querySelectorAll("button")];
const tests = [...document.querySelectorAll(".test")].map(element => ({
  element,
  text: `${element.dataset.code} ${element.querySelector("span").textContent}`.toLowerCase(),
}));

function filter() {
  const words = box.value.toLowerCase().split(/\s+/);
  const codes = buttons.filter(button => button.ariaPressed === "true").map(button => button.dataset.code);
  let shown = 0;
  for (const { element, text } of tests) {
    const hasCode = codes.length === 0 || codes.includes(element.dataset.code);
    element.hidden = !(hasCode && words.every(word => text.includes(word)));
    shown += !element.hidden;
  }
  document.getElementById("shown").textContent = `${shown} of ${tests.length} shown`;
}

box.addEventListener("input", filter);
for (const button of buttons) {
  button.addEventListener("click", () => {
    button.ariaPressed = String(button.ariaPressed !== "true");
    filter();
  });
}
document.getElementById("timeline").addEventListener("click", ({ target }) => {
  if (target.hash) Object.assign(document.querySelector(target.hash), { open: true, hidden: false });
});
filter();
