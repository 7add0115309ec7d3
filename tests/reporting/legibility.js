// What cannot be read on the page as it is laid out now. `least` is the smallest size of text, in pixels.
async (least) => {
  const faults = [], page = document.documentElement.clientWidth, onPaper = matchMedia("print").matches;
  const box = (node) => node.getBoundingClientRect();
  const overlap = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
  // A line's box is taller than its letters.
  const letters = (node) => {
    const { left, right, top, bottom } = box(node), { a, b } = node.getScreenCTM();
    const spare = 0.13 * parseFloat(getComputedStyle(node).fontSize), [x, y] = [spare * Math.abs(b), spare * Math.abs(a)];
    return { left: left + x, right: right - x, top: top + y, bottom: bottom - y };
  };
  for (const folded of document.querySelectorAll("details")) folded.open = true;
  if (document.documentElement.scrollWidth > page) faults.push("clipped: the page");
  for (const node of document.querySelectorAll("main *")) {
    if (!node.checkVisibility()) continue;
    if (parseFloat(getComputedStyle(node).fontSize) < least) faults.push(`small: ${node.tagName}`);
    const mayScroll = !onPaper && node.matches("table:not(.points)");
    if (node.matches("table, img") && !mayScroll && box(node).right > page + 0.5)
      faults.push(`clipped: ${node.alt ?? node.innerText.slice(0, 60)}`);
  }
  for (const image of document.images) {
    await image.decode();
    const holder = document.body.appendChild(document.createElement("div")), root = holder.attachShadow({ mode: "open" });
    const source = await (await fetch(image.src)).text();
    const svg = root.appendChild(new DOMParser().parseFromString(source, "image/svg+xml").documentElement);
    svg.style.cssText = `width: ${box(image).width}px; height: ${box(image).height}px`;
    const found = (fault, what) => faults.push(`${fault}: ${what}, in ${image.alt.slice(0, 30)}`);
    const texts = [...svg.querySelectorAll("text")], places = texts.map(letters), frame = box(svg);
    if (onPaper && box(image.closest("figure")).height > (269 / 25.4) * 96) found("clipped", "its foot");
    texts.forEach((text, at) => {
      const { a, b } = text.getScreenCTM(), own = places[at];
      if (parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b) < least) found("small", "text");
      if (own.left < frame.left - 1 || own.right > frame.right + 1 || own.top < frame.top - 1 || own.bottom > frame.bottom + 1)
        found("clipped", text.textContent);
      places.slice(0, at).forEach((other, before) => {
        if (overlap(own, other)) found("overlap", `${text.textContent} and ${texts[before].textContent}`);
      });
    });
    const shortened = [...svg.querySelectorAll("g[id^=text_]")].map((label) => label.textContent.trim()).filter((label) => label.includes("…"));
    for (const label of shortened.filter((label, at) => shortened.indexOf(label) < at)) found("alike", label);
    for (const legend of svg.querySelectorAll("g[id^=legend_]"))
      for (const area of svg.querySelectorAll("clipPath rect")) {
        const scale = svg.getScreenCTM().a, { x, y, width, height } = Object.fromEntries([...area.attributes].map((one) => [one.name, scale * one.value]));
        if (overlap(box(legend), new DOMRect(frame.left + x, frame.top + y, width, height))) found("legend", "over the data");
      }
    holder.remove();
  }
  return [...new Set(faults)];
};
