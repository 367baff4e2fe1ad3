"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const targetOf = (link) => document.getElementById(link.getAttribute("href").slice(1));

// Marks in the contents where the reader is, and opens a folded part that a link leads to.
function startContents() {
  const links = all("nav a");
  const targets = [...new Set(links.map(targetOf))];
  const menu = document.querySelector(".bar details");
  const READING_LINE = 80; // Pixels from the top: just below where a link puts its target.
  let current;

  function keepInView(link) {
    const list = link.closest(".sidebar, details > ul");
    const [inner, outer] = [link, list].map((each) => each.getBoundingClientRect());
    list.scrollTop += Math.min(inner.top - outer.top - 40, 0) + Math.max(inner.bottom - outer.bottom + 40, 0);
  }

  function markPlace() {
    const reached = targets.filter((target) => target.getBoundingClientRect().top < READING_LINE).pop() ?? targets[0];
    if (reached === current) return;
    current = reached;
    const marked = links.filter((link) => targetOf(link) === current);
    for (const link of links) link.setAttribute("aria-current", marked.includes(link) && "location");
    for (const item of all("nav li")) item.className = marked.some((link) => item.contains(link)) ? "here" : "";
    menu.querySelector(".place").textContent = all(".here > a", menu).map((link) => link.textContent).join(" › ");
    marked.forEach(keepInView);
  }

  function unfold(target) {
    if (target instanceof HTMLDetailsElement) target.open = true;
  }

  const unfoldTarget = () => unfold(document.querySelector(":target"));

  for (const link of links) {
    link.addEventListener("click", () => {
      menu.open = false;
      unfold(targetOf(link));
    });
    // CSS alone would hide the parts again while the focus moves to them.
    link.addEventListener("focus", () => link.matches(":focus-visible") && link.parentNode.classList.add("tabbed-to"));
  }
  menu.addEventListener("toggle", () => menu.open && keepInView(menu.querySelector("[aria-current=location]")));
  menu.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    menu.open = false;
    menu.querySelector("summary").focus();
  });
  addEventListener("click", (event) => menu.contains(event.target) || (menu.open = false));
  for (const type of ["hashchange", "load"]) addEventListener(type, unfoldTarget);
  for (const type of ["scroll", "resize"]) addEventListener(type, markPlace, { passive: true });
  markPlace();
}

// A table or figure that is too wide says so, and the keyboard can reach it to scroll it.
function startScrollHints() {
  const observer = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      const overflows = target.scrollWidth > target.clientWidth + 1;
      target.classList.toggle("overflows", overflows);
      if (overflows) target.tabIndex = 0;
      else target.removeAttribute("tabindex");
    }
  });
  all(".scroll").forEach((box) => observer.observe(box));
}

// For the browsers whose style sheets cannot unfold a part on paper.
function startPrinting() {
  const unfolded = [];
  addEventListener("beforeprint", () => {
    unfolded.push(...all("main details:not([open])"));
    unfolded.forEach((part) => (part.open = true));
  });
  addEventListener("afterprint", () => unfolded.splice(0).forEach((part) => (part.open = false)));
}

startContents();
startScrollHints();
startPrinting();
