// Colours that need no telling of red from green. Lines have Okabe and Ito's, and a shape each. Figures get darker
// the further they fall short, so that they print in grey.

const LINES = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9', '#000000'];
const SHAPES =
    ['M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0', 'M-3-3h6v6h-6z', 'M0-4.5L4 3h-8z', 'M0-4.5L4.5 0L0 4.5L-4.5 0z'];

const SHADES = {
  ok: {fill: '#d6e8f5', text: 'as expected'},
  unjudged: {fill: '#fbfbfb', text: 'not judged'},
  slight: {fill: '#f6b24f', text: 'slow: over 80% of expected', from: 0.8},
  grave: {fill: '#dd6a14', text: '55 to 80%', from: 0.55},
  severe: {fill: '#8c2d04', text: 'under 55%', from: 0, dark: true},
  failed: {fill: '#000', text: 'hung, error or wrong data', dark: true},
};

/** Against what is expected of that very part, so a fault that all share is dark, and a slower design is not. */
function shadeOf(kase, row) {
  if (row.level !== 'slow') return hasFailed(row) ? 'failed' : row.level;
  return ['slight', 'grave', 'severe'].find((name) => shareOf(kase, row) >= SHADES[name].from);
}

function shadeLegend(...more) {
  const entry = ([name, {fill, text}]) =>
      html('span', {}, html('i', {class: `swatch ${name}`, style: `background: ${fill}`}), text);
  return html('div', {class: 'legend'}, Object.entries(SHADES).map(entry), more.map((text) => html('span', {}, text)));
}
