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

/** A row is its cells, or an object with `cells` and the row's attributes. */
function table(headings, rows, attributes = {}) {
  const line = (tag, row) => {
    const {cells, ...more} = Array.isArray(row) ? {cells: row} : row;
    return html('tr', more, cells.map((cell) => html(tag, {}, cell)));
  };
  return html(
      'table', attributes, html('thead', {}, line('th', headings)),
      html('tbody', {}, rows.map((row) => line('td', row))));
}

const classes = (...names) => names.filter(Boolean).join(' ');
const joined = (items, glue) => items.filter(Boolean).map((item, i) => [i > 0 && glue, item]);

/** Says how many of the items a list has left out. */
const leftOut = (count, shown, what) =>
    count > shown && note(`And ${(count - shown).toLocaleString('en')} more ${what}.`);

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

/** Shows the `data-tip` under the mouse or the focus. An element of many marks has `tipAt` instead. */
function followPointer(tooltip) {
  const show = (tip, x, y) => {
    tooltip.hidden = !tip;
    if (!tip) return;
    tooltip.textContent = tip;
    tooltip.style.left = '0';
    const {width, height} = tooltip.getBoundingClientRect();
    tooltip.style.left = `${Math.max(0, Math.min(x + 12, innerWidth - width - 20))}px`;
    tooltip.style.top = `${y + (y + height + 20 > innerHeight ? -height - 10 : 16)}px`;
  };
  const move = (event) => show(
      event.target.tipAt?.(event) ?? event.target.closest?.('[data-tip]')?.dataset.tip, event.clientX, event.clientY);
  document.addEventListener('mouseover', move);
  document.addEventListener('mousemove', move);
  document.addEventListener('focusin', ({target}) => {
    const {left, bottom} = target.getBoundingClientRect();
    show(target.matches(':focus-visible') && target.dataset.tip, left, bottom - 10);
  });
  document.addEventListener('keydown', (event) => event.key === 'Escape' && show(''));
}

/** Makes the many links in an element one stop for the tab key. The arrow keys move among them. */
function withArrowKeys(element) {
  const links = [...element.querySelectorAll('a')];
  links.forEach((link, i) => (link.tabIndex = i ? -1 : 0));
  element.addEventListener('keydown', (event) => {
    const at = links.indexOf(event.target);
    const to =
        {ArrowLeft: at - 1, ArrowUp: at - 1, ArrowRight: at + 1, ArrowDown: at + 1, Home: 0, End: links.length - 1};
    const next = links[to[event.key]];
    if (at < 0 || !next || event.altKey) return;
    event.preventDefault();
    for (const link of element.querySelectorAll('a[tabindex="0"]')) link.tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
  });
  return element;
}
