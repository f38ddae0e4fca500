// Heat maps: every GPU or port of the cluster, and pairs.

const clipped = (name) => (name.length > 14 ? `…${name.slice(-13)}` : name);

/** Each cell has a `box`, a `row` and perhaps a `note`. Many become one path for each shade, which draws far sooner. */
function shadedCells(kase, cells) {
  const tipOf = (cell) => [cell.heading, rowTip(kase, cell.row), cell.note].filter(Boolean).join('\n');
  const shaded = (shade) => ({'data-shade': shade, fill: SHADES[shade].fill});
  if (cells.length <= 2048)
    return cells.map((cell) => svg('rect', {...cell.box, ...shaded(shadeOf(kase, cell.row)), 'data-tip': tipOf(cell)}));
  return [...groupBy(cells, (cell) => shadeOf(kase, cell.row))].map(([shade, alike]) => {
    const outline = ({box: {x, y, width, height}}) => `M${x} ${y}h${width}v${height}h${- width}z`;
    const path = svg('path', {...shaded(shade), d: alike.map(outline).join('')});
    path.tipAt = ({clientX, clientY}) => {
      const {x, y} = new DOMPoint(clientX, clientY).matrixTransform(path.getScreenCTM().inverse());
      const cell = alike.find(
          ({box}) => Math.abs(x - box.x - box.width / 2) <= box.width / 2 + 0.5 &&
              Math.abs(y - box.y - box.height / 2) <= box.height / 2 + 0.5);
      return cell && tipOf(cell);
    };
    return path;
  });
}

/** A square grid of cells, each with `from`, `to`, a `row`, and the `finding` that it shows, if any. */
function matrix(kase, names, noun, cells, chosen) {
  const size = Math.min(42, 416 / names.length);
  const margin = 28 + 6.5 * greatest(names.map((name) => clipped(name).length));
  const upright = margin > 50;
  const [top, side] = [upright ? margin : 36, size * names.length];
  const every = Math.ceil(13 / size);
  const middle = (i) => (i + 0.5) * size;
  const inner = size - (size > 10 ? 1 : 0.3);
  const placed = cells.map(
      (cell) => ({...cell, box: {x: margin + cell.to * size, y: top + cell.from * size, width: inner, height: inner}}));
  const textOf = ({row, box}) => label(
      box.x + size / 2, box.y + size / 2 + 3, hasFailed(row) ? '✕' : String(Number(row.value.toPrecision(3))), 'middle',
      {class: SHADES[shadeOf(kase, row)].dark ? 'light' : ''});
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
      shadedCells(kase, placed), size >= 40 && placed.map(textOf),
      placed.filter((cell) => cell.finding).map((cell) => ring(cell.box, cell.finding === chosen)));
}

/** For each rank, the worse of its best send and its best receive: a healthy part is not darkened by a slow partner. */
function rankFigures(kase) {
  const [figures, worse] = [new Map(), worseIn(kase)];
  for (const end of ['src', 'dst']) {
    for (const row of bestRows(kase, end).values()) {
      if (!figures.has(row[end]) || worse(row, figures.get(row[end])) < 0) figures.set(row[end], row);
    }
  }
  return figures;
}

/** The ranks at which a finding is ringed. */
function ranksOf(finding) {
  if (finding.part === 'switch') {
    const rails = new Set([...finding.switches].flatMap((leaf) => [...leaf.rails]));
    return [...finding.switches]
        .flatMap((leaf) => [...leaf.nodes])
        .flatMap((node) => node.ranks)
        .filter((rank) => rails.has(`rail ${rank.rail}`));
  }
  const isNamed = (rank) => !finding.gpus.length ||
      finding.gpus.some(
          (gpu, i) => gpu === rank.gpu && (finding.part !== 'pair' || finding.nodes[i] === rank.node.name));
  return [...finding.places].flatMap((node) => node.ranks).filter(isNamed);
}

/** One box around each block of neighbouring cells. */
function blocksOf(boxes) {
  const merge = (list, [along, length], [across, breadth]) => {
    const merged = [];
    for (const box of [...list].sort((a, b) => a[across] - b[across] || a[along] - b[along])) {
      const last = merged.at(-1);
      const adjoins = last && last[across] === box[across] && last[breadth] === box[breadth] &&
          box[along] - last[along] - last[length] < 1;
      adjoins ? last[length] = box[along] + box[length] - last[along] : merged.push({...box});
    }
    return merged;
  };
  const [wide, high] = [['x', 'width'], ['y', 'height']];
  return merge(merge(boxes, wide, high), high, wide);
}

/** Nodes across, and their GPUs down. Findings are ringed, and numbered wherever the number covers no other. */
function partMap(kase, findings, chosen) {
  const rails = 1 + greatest(ranks.map((rank) => rank.rail));
  const perBand = Math.min(nodes.length > 512 ? 256 : 128, nodes.length);
  const [left, width, height] =
      [40, Math.min(90, Math.floor(1024 / perBand)),
       nodes.length > 512     ? 4 :
           nodes.length > 128 ? 7 :
                                14];
  const band = rails * height + 36;
  const every = width >= 90 ? 1 : 2 ** Math.ceil(Math.log2(100 / width));
  const gap = height > 4 ? 0.75 : 0;
  const [labels, boxes] = [[], []];
  nodesBySwitch.forEach((node, i) => {
    const [x, top] = [left + (i % perBand) * width, Math.floor(i / perBand) * band + 18];
    if (i % perBand === 0) {
      labels.push(label(-top - (rails * height) / 2, 11, 'rail', 'middle', {transform: 'rotate(-90)'}));
      for (let rail = 0; rail < rails; rail += height < 12 ? Math.max(1, rails - 1) : 1)
        labels.push(label(left - 6, top + (rail + 0.5) * height + 4, String(rail), 'end'));
    }
    if (i % every === 0) labels.push(label(x, top + rails * height + 14, clipped(node.name), 'start'));
    for (const rank of node.ranks)
      boxes[rank.index] = {x, y: top + rank.rail * height, width: width - gap, height: height - gap};
  });
  const cells = [...rankFigures(kase)].map(
      ([rank, row]) => ({row, box: boxes[rank], get heading() { return row.src !== row.dst && rankName(rank); }}));
  const taken = [];
  const marks = findings.map((finding) => {
    const blocks = blocksOf(ranksOf(finding).map((rank) => boxes[rank.index]));
    if (!blocks.length) return null;
    const text = signed(finding.severity, `#${finding.number}`);
    const [x, y, room] = [blocks[0].x - 2, Math.floor(blocks[0].y / band) * band + 12, 8 * text.length + 6];
    const free = !taken.some((other) => other.y === y && x < other.x + other.room && other.x < x + room);
    if (free) taken.push({x, y, room});
    return [
      blocks.map((block) => ring(block, finding === chosen)), free && label(x, y, text, 'start', {class: 'callout'})
    ];
  });
  return canvas(
      left + perBand * width + 30, Math.ceil(nodes.length / perBand) * band, labels, shadedCells(kase, cells), marks);
}

function nodeMatrix(kase, findings, chosen) {
  const block = Math.ceil(nodes.length / (nodes.length > 64 ? 32 : 64));
  const places = new Map(nodesBySwitch.map((node, i) => [node, Math.floor(i / block)]));
  const placeOf = (rank) => places.get(ranks[rank].node);
  const ofCase = findings.filter((finding) => caseOf(finding) === kase && !isShared(finding));
  const cells =
      [...groupBy(rowsOf(kase), (row) => placeOf(row.src) * nodes.length + placeOf(row.dst)).values()].map((rows) => {
        const [from, to] = [placeOf(rows[0].src), placeOf(rows[0].dst)];
        const finding = ofCase.find(({row}) => placeOf(row.src) === from && placeOf(row.dst) === to);
        return {from, to, finding, row: worstOf(kase, rows), note: `The worst of ${counted(rows.length, 'link')}.`};
      });
  const names = nodesBySwitch.filter((_, i) => i % block === 0).map((node) => node.name);
  return picture(
      `The worst link between two ${block > 1 ? `blocks of ${block} nodes` : 'nodes'}: ${titleOf(kase)}`,
      matrix(kase, names, 'node', cells, chosen));
}

/** Of transfers between nodes, or else of those inside them. */
function heatSection(between) {
  const cases = detailed.filter((kase) => !kase.scope && ['net', 'rack'].includes(kase.test) === between);
  if (!cases.length) return null;
  const view = html('div');
  const which = chooser('Case', cases, titleOf, firstOf(cases), draw);

  function draw(chosen) {
    const kase = which.item;
    const others = faults.filter((finding) => finding !== chosen && caseOf(finding)?.test === kase.test);
    const findings = chosen ? [chosen, ...others] : others;
    replace(
        view,
        fill(
            picture(
                `Each ${kase.test === 'net' ? 'port' : run.device} with its best partner: ${titleOf(kase)}`,
                partMap(kase, findings, chosen), shadeLegend('blank: not measured', 'ring: a finding')),
            {class: nodes.length > 2048 ? 'long' : ''}, []),
        halvingNote(kase) && note(halvingNote(kase)),
        kase.load !== 'alone' && between &&
            note('Under load a port may have had one partner only, so its colour also reflects that path.'),
        findingLines(findings), between && nodeMatrix(kase, findings, chosen));
  }

  draw();
  return {
    id: between ? 'network' : 'inside',
    title: between ? 'Network' : 'Inside the nodes',
    content: [controls(which), view],
    shows: (finding) => cases.includes(caseOf(finding)) && ranksOf(finding).length > 0,
    show(finding) {
      which.item = caseOf(finding);
      draw(finding);
    },
  };
}

/**
 * Imported jobs of two nodes each. The nodes that are slow with the first come last, so that a split shows as blocks.
 */
function pairsSection() {
  const ofPairs = (kase) =>
      run.source === 'imported' && kase.scope === 'world' && rowsOf(kase).filter((row) => row.pair).length > 2;
  const cases = detailed.filter(ofPairs);
  if (!cases.length) return null;
  const view = html('div');
  const which = chooser('Case', cases, titleOf, firstOf(cases), draw);
  const isRinged = (finding, row) =>
      fallsShort(row) && (!finding.nodes.length || row.pair.split('\n').some((name) => finding.nodes.includes(name)));

  function draw(chosen) {
    const kase = which.item;
    const jobs = [...groupBy(rowsOf(kase).filter((row) => row.pair), (row) => row.pair)].map(
        ([pair, rows]) => ({ends: pair.split('\n'), row: worstOf(kase, rows)}));
    const names = distinct(jobs.flatMap(({ends}) => ends)).sort(collator.compare);
    const apart = new Set(jobs.filter(({ends, row}) => ends.includes(names[0]) && fallsShort(row))
                              .flatMap(({ends}) => ends.filter((name) => name !== names[0])));
    names.sort((a, b) => apart.has(a) - apart.has(b));
    const places = new Map(names.map((name, i) => [name, i]));
    const cells = jobs.map(({ends, row}) => {
      const [from, to] = ends.map((name) => places.get(name)).sort((a, b) => a - b);
      return {from, to, row, finding: chosen && isRinged(chosen, row) && chosen};
    });
    replace(
        view,
        picture(
            `Each job of two nodes: ${titleOf(kase)}`, matrix(kase, names, 'node', cells, chosen),
            shadeLegend('blank: no figure')));
  }

  draw();
  return {
    id: 'pairs',
    title: 'Pairs of nodes',
    content: [controls(which), view],
    shows: (finding) =>
        cases.includes(caseOf(finding)) && rowsOf(caseOf(finding)).some((row) => row.pair && isRinged(finding, row)),
    show(finding) {
      which.item = caseOf(finding);
      draw(finding);
    },
  };
}
