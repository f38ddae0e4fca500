// Builders of elements. Text only ever enters the page as text nodes and attribute values, never as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
    fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

const canvas = (width, height, ...children) => svg('svg', {width, height, viewBox: `0 0 ${width} ${height}`}, children);
const label = (x, y, text, anchor = 'middle', more = {}) => svg('text', {x, y, 'text-anchor': anchor, ...more}, text);
const note = (text) => html('p', {class: 'note'}, text);
const replace = (parent, ...children) => parent.replaceChildren(html('div', {}, children));

/** A picture may be copied out of the report, so each says for itself that it is simulated. */
const picture = (caption, ...children) =>
    html('figure', {}, html('figcaption', {}, caption, run.source === 'simulated' && ' (simulated)'), children);

function table(headings, rows) {
  const line = (tag, cells) => html('tr', {}, cells.map((cell) => html(tag, {}, cell)));
  return html(
      'table', {}, html('thead', {}, line('th', headings)), html('tbody', {}, rows.map((row) => line('td', row))));
}

/** A drop-down list of items. Setting `item` to one that it lacks changes nothing. */
function chooser(caption, items, nameOf, first, onChange) {
  const select = html('select', {}, items.map((item) => html('option', {}, nameOf(item))));
  select.selectedIndex = items.indexOf(first);
  select.addEventListener('change', () => onChange());
  return {
    element: html('label', {}, `${caption} `, select),
    get item() { return items[select.selectedIndex]; },
    set item(item) {
      if (items.includes(item)) select.selectedIndex = items.indexOf(item);
    },
  };
}

const controls = (...choosers) => html('div', {class: 'controls'}, choosers.map((each) => each.element));

function followPointer(tooltip) {
  const move = (event) => {
    const tip = event.target.closest?.('[data-tip]')?.dataset.tip;
    tooltip.hidden = !tip;
    if (!tip) return;
    tooltip.textContent = tip;
    tooltip.style.left = '0';
    const {width, height} = tooltip.getBoundingClientRect();
    tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - width - 20))}px`;
    tooltip.style.top = `${event.clientY + (event.clientY + height + 20 > innerHeight ? -height - 10 : 16)}px`;
  };
  document.addEventListener('mouseover', move);
  document.addEventListener('mousemove', move);
}
