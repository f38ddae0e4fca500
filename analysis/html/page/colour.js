// Colours that colour-blind readers can tell apart: viridis for figures, Okabe and Ito's for lines.

const VIRIDIS = [[68, 1, 84], [65, 68, 135], [42, 120, 142], [34, 168, 132], [122, 209, 81], [189, 223, 38]];
const LINES = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9', '#000000'];
const SHAPES =
    ['M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0', 'M-3-3h6v6h-6z', 'M0-4.5L4 3h-8z', 'M0-4.5L4.5 0L0 4.5L-4.5 0z'];

function viridis(share) {
  const place = Math.max(0, Math.min(1, share)) * (VIRIDIS.length - 1);
  const below = Math.min(Math.floor(place), VIRIDIS.length - 2);
  const mixed = VIRIDIS[below].map((low, i) => Math.round(low + (VIRIDIS[below + 1][i] - low) * (place - below)));
  return `rgb(${mixed})`;
}

/**
 * Dark is bad. The scale spans at least a factor of two, so that noise among healthy links does not look like a fault.
 */
function colourScale(kase) {
  const best = kase.best ?? 1;
  const worst = kase.latency ? Math.max(kase.worst, 2 * best) : Math.min(kase.worst, best / 2);
  const share = (value) => (value - worst) / (best - worst || 1);
  const ramp =
      html('i', {class: 'ramp', style: `background: linear-gradient(90deg, ${VIRIDIS.map((c) => `rgb(${c})`)})`});
  return {
    fill: (value) => (isFigure(value) ? viridis(share(value)) : '#000'),
    isDark: (value) => !isFigure(value) || share(value) < 0.55,
    legend: () => html(
        'div', {class: 'legend'},
        kase.count > 0 && html('span', {}, valueText(kase, worst), ramp.cloneNode(), valueText(kase, best)),
        html('span', {}, 'black: failed · blank: not measured · ring: a finding')),
  };
}
