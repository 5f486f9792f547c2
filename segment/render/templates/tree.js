(() => {
  const tree = document.querySelector(".screen .tree");
  const details = document.getElementById("details");
  const phone = matchMedia("(max-width: 640px)").matches;
  const USUAL = 13; // the font size, in which the whole tree is measured
  const LEGIBLE = 10;
  let size = USUAL;
  let chosen = null;

  function zoom(to) {
    size = Math.min(32, Math.max(3, to));
    tree.style.fontSize = `${size}px`;
  }
  const tooWide = () => tree.offsetWidth > tree.parentElement.clientWidth;
  function fit(least) {
    zoom(USUAL);
    while (tooWide() && size > least) zoom(size - 0.25);
  }
  function fold(button, folded) {
    button.closest("li").classList.toggle("folded", folded);
    button.setAttribute("aria-expanded", !folded);
  }
  function foldFrom(depth) {
    tree.querySelectorAll(`:scope > li ${"> ul > li ".repeat(depth)} .fold`).forEach((button) => fold(button, true));
  }
  function placeDetails() {
    if (!chosen) return;
    const { top, bottom } = chosen.getBoundingClientRect();
    const below = innerHeight - bottom;
    details.classList.toggle("above", top > below);
    details.style.setProperty("--room", `${Math.min(innerHeight * 0.6, Math.max(top, below) - 24)}px`);
  }
  function choose(box) {
    if (details.contains(document.activeElement)) chosen?.focus({ preventScroll: true });
    chosen?.classList.remove("chosen");
    chosen = box;
    details.hidden = !box;
    if (!box) return;
    box.classList.add("chosen");
    details.lastElementChild.replaceChildren(box.nextElementSibling.content.cloneNode(true));
    placeDetails();
  }

  tree.addEventListener("click", ({ target }) => {
    if (!target.matches(".fold")) return choose(target.closest(".box"));
    fold(target, target.getAttribute("aria-expanded") === "true");
    if (chosen && !chosen.offsetParent) choose(null);
    target.closest("li").querySelector("ul .box").scrollIntoView({ block: "nearest", inline: "nearest" });
  });
  addEventListener("scroll", placeDetails);
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") choose(null);
    if (event.target.matches(".box") && ["Enter", " "].includes(event.key)) {
      event.preventDefault();
      choose(event.target);
    }
  });
  const actions = {
    "zoom-in": () => zoom(size * 1.2),
    "zoom-out": () => zoom(size / 1.2),
    fit: () => fit(3),
    unfold: () => tree.querySelectorAll(".fold").forEach((button) => fold(button, false)),
    close: () => choose(null),
  };
  for (const [id, action] of Object.entries(actions)) document.getElementById(id).addEventListener("click", action);

  if (phone) return foldFrom(1);
  fit(LEGIBLE);
  for (let depth = 12; depth > 0 && tooWide(); depth--) foldFrom(depth);
})();
