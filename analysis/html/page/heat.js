// Heat maps: of the GPUs of one node, and of the network.

const faults = run.findings.filter((finding) => finding.severity in SIGNS);
const clipped = (name) => (name.length > 14 ? `…${name.slice(-13)}` : name);

function ring(x, y, width, height) {
  return svg('rect', {class: 'ring', x: x - 1.5, y: y - 1.5, width: width + 2, height: height + 2, rx: 3});
}

/** A square grid of cells, each with from, to, value, tip and whether it is marked. */
function matrix(names, noun, cells, scale) {
  const size = Math.min(48, 416 / names.length);
  const margin = 28 + 6.5 * greatest(names.map((name) => clipped(name).length));
  const upright = margin > 50;
  const [top, side] = [upright ? margin : 36, size * names.length];
  const every = Math.ceil(13 / size);
  const middle = (i) => (i + 0.5) * size;
  const place = ({from, to}) => [margin + to * size, top + from * size];
  const gap = size > 10 ? 1 : 0.3;
  return canvas(
      margin + side + 4, top + side + 4, label(margin + side / 2, 11, `to ${noun}`),
      label(-top - side / 2, 11, `from ${noun}`, 'middle', {transform: 'rotate(-90)'}),
      names.map(
          (name, i) => i % every === 0 &&
              [
                label(margin - 5, top + middle(i) + 4, clipped(name), 'end'),
                upright ? label(5 - top, margin + middle(i) + 4, clipped(name), 'start', {transform: 'rotate(-90)'}) :
                          label(margin + middle(i), top - 6, name),
              ]),
      cells.map((cell) => {
        const [x, y] = place(cell);
        const text = isFigure(cell.value) ? String(Number(cell.value.toPrecision(3))) : cell.value;
        return [
          svg('rect',
              {x, y, width: size - gap, height: size - gap, fill: scale.fill(cell.value), 'data-tip': cell.tip}),
          size >= 40 &&
              label(x + size / 2, y + size / 2 + 3, text, 'middle', {class: scale.isDark(cell.value) ? 'light' : ''}),
        ];
      }),
      cells.filter((cell) => cell.marked).map((cell) => ring(...place(cell), size, size)));
}

const rowTip = (kase, row) => `${partName(kase, row)}: ${valueText(kase, row.value)}`;
const isAccused = (kase, {src, dst}) =>
    faults.some(({row}) => run.cases[row?.case] === kase && row.src === src && row.dst === dst);

function gpuHeatSection() {
  const isPair = ({rows}) => rows.src.some((src, i) => src !== rows.dst[i]);
  const cases = detailed.filter((kase) => (kase.test === 'p2p' || kase.test === 'latency') && isPair(kase));
  if (!cases.length) return null;
  const view = html('div');
  const first = firstOf(cases);
  const which = chooser('Case', cases, titleOf, first, draw);
  const where = chooser(
      'Node', nodesBySwitch, (node) => signed(stateOf(node.findings), node.name),
      ranks[(rowsOf(first)[0] ?? {src: 0}).src].node, draw);

  function draw() {
    const [kase, node] = [which.item, where.item];
    const scale = colourScale(kase);
    const cells = rowsOf(kase).filter((row) => ranks[row.src].node === node).map((row) => ({
                                                                                   from: ranks[row.src].rail,
                                                                                   to: ranks[row.dst].rail,
                                                                                   value: row.value,
                                                                                   tip: rowTip(kase, row),
                                                                                   marked: isAccused(kase, row)
                                                                                 }));
    const names = node.devices.map(([, gpu]) => String(gpu));
    replace(
        view,
        picture(
            `${node.name}: ${titleOf(kase)}, in ${unitOf(kase)}`,
            cells.length ? [matrix(names, run.device, cells, scale), scale.legend()] :
                           note('This case was not measured on this node.')));
  }

  draw();
  return {
    id: 'gpu-heat',
    title: run.device === 'GPU' ? 'GPU × GPU' : 'Rank × rank',
    content: [controls(which, where), view],
    cases,
    show({kase, nodes}) {
      which.item = kase;
      where.item = nodes[0];
      draw();
    },
  };
}

/** For each rank, the worse of its best send and its best receive: a healthy port is not darkened by a slow partner. */
function portFigures(kase, rows) {
  const bestBy = (end) => {
    const best = new Map();
    for (const row of rows) best.set(row[end], row);  // Rows are sorted worst first.
    return best;
  };
  const ports = bestBy('src');
  for (const [rank, row] of bestBy('dst')) {
    if (!ports.has(rank) || merit(kase, row.value) < merit(kase, ports.get(rank).value)) ports.set(rank, row);
  }
  return ports;
}

function railMap(kase, rows, scale, chosen) {
  const ports = portFigures(kase, rows);
  const rails = greatest(run.nodes.map((node) => node.devices.length));
  const perBand = Math.min(128, run.nodes.length);
  const [left, width, height] = [40, Math.min(90, 1010 / perBand), run.nodes.length > 128 ? 7 : 14];
  const band = rails * height + 38;
  const every = width >= 90 ? 1 : 2 ** Math.ceil(Math.log2(100 / width));
  const [cells, rings] = [[], []];
  nodesBySwitch.forEach((node, i) => {
    const [x, top] = [left + (i % perBand) * width, Math.floor(i / perBand) * band + 16];
    if (i % perBand === 0)
      cells.push(label(-top - (rails * height) / 2, 11, 'rail', 'middle', {transform: 'rotate(-90)'}));
    for (let rail = 0; i % perBand === 0 && rail < rails; rail += height < 12 ? Math.max(1, rails - 1) : 1) {
      cells.push(label(left - 5, top + (rail + 0.5) * height + 4, String(rail), 'end'));
    }
    if (i % every === 0) cells.push(label(x, top + rails * height + 12, clipped(node.name), 'start'));
    const marked = [];
    node.devices.forEach(([rank, gpu], rail) => {
      const row = ports.get(rank);
      const y = top + rail * height;
      const tip = row && `${rankName(rank)}\n${rowTip(kase, row)}`;
      if (row)
        cells.push(svg(
            'rect', {x, y, width: width - 0.6, height: height - 0.6, fill: scale.fill(row.value), 'data-tip': tip}));
      const finding = node.findings.find(
          (each) => ['nic', 'pcie'].includes(each.part) && each.severity in SIGNS && each.gpus.includes(gpu));
      if (!finding) return;
      rings.push(ring(x - 1, y - 1, width + 2, height + 2));
      marked.push(signed(finding.severity, `${node.name} rail ${rail}`));
    });
    if (node === chosen)
      rings.push(svg(
          'rect', {x: x - 1, y: top - 1, width: width + 1, height: rails * height + 1, fill: 'none', stroke: '#000'}));
    if ((marked.length && faults.length <= 24) || node === chosen) {
      const [at, anchor] = x > 900 ? [x + width, 'end'] : [x, 'start'];
      rings.push(label(at, top - 5, marked[0] ?? node.name, anchor, {class: 'callout'}));
    }
  });
  return canvas(left + perBand * width + 6, Math.ceil(run.nodes.length / perBand) * band, cells, rings);
}

function nodeMatrix(kase, rows, scale) {
  const block = Math.ceil(run.nodes.length / (run.nodes.length > 64 ? 32 : 64));
  const places = new Map(nodesBySwitch.map((node, i) => [node, Math.floor(i / block)]));
  const placeOf = (rank) => places.get(ranks[rank].node);
  const cells = [...groupBy(rows, (row) => `${placeOf(row.src)} ${placeOf(row.dst)}`).values()].map(
      (group) => ({
        from: placeOf(group[0].src),
        to: placeOf(group[0].dst),
        value: group[0].value,
        tip: `${rowTip(kase, group[0])}\nThe worst of ${counted(group.length, 'link')}.`,
        marked: group.some((row) => isAccused(kase, row)),
      }));
  const names = nodesBySwitch.filter((_, i) => i % block === 0).map((node) => node.name);
  return picture(
      `The worst link between two ${block > 1 ? `blocks of ${block} nodes` : 'nodes'}: ${titleOf(kase)}`,
      matrix(names, 'node', cells, scale), scale.legend());
}

function nodeHeatSection() {
  const cases = detailed.filter((kase) => kase.test === 'net');
  if (!cases.length) return null;
  const view = html('div');
  const which = chooser('Case', cases, titleOf, firstOf(cases), draw);

  function draw(chosen) {
    const kase = which.item;
    const [rows, scale] = [rowsOf(kase), colourScale(kase)];
    replace(
        view,
        picture(
            `Each port with its best partner: ${titleOf(kase)}`, railMap(kase, rows, scale, chosen), scale.legend()),
        !kase.plain &&
            note(
                'Under load a port may have had one partner only, and is then as dark as the path to it. The findings name the faulty part.'),
        nodeMatrix(kase, rows, scale));
  }

  draw();
  return {
    id: 'node-heat',
    title: 'Network',
    content: [
      note(
          'Nodes are in the order of their switches. A slow port is one dark cell of the first map; a slow switch is a dark stripe of the second.'),
      controls(which), view
    ],
    cases,
    show({kase, nodes}) {
      which.item = kase;
      draw(nodes.length === 1 ? nodes[0] : undefined);
    },
  };
}
