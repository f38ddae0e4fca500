// The switches: which nodes and rails each serves, what joins them, what their uplinks carried, and what is miscabled.

const TIERS = ['leaves', 'spines', 'cores'];

function fabricSection() {
  if (!switches.length)
    return isCabling ?
        {id: 'fabric', title: 'Fabric', content: note('The description has no switch.'), shows: () => true} :
        null;
  const bundles = recordsOf(run.fabric.bundles);
  const rateOf = new Map(run.fabric.uplinks.map((rate) => [rate.leaf, rate]));
  const rateText =
      ({gbps, design}) => [gbps, design]
                              .filter(isFigure)
                              .map((rate) => figure(rate < 100 ? Number(rate.toPrecision(3)) : Math.round(rate)))
                              .join(' of ');
  const grouped = new Set(nodeGroups.flatMap((group) => group.leaves));
  const idle = switches.filter((each) => each.tier <= 0 && !grouped.has(each));
  const groups =
      [...nodeGroups.filter((group) => group.leaves.length), ...(idle.length ? [{leaves: idle, nodes: []}] : [])];
  const upper = [...groupBy(switches.filter((each) => each.tier > 0), (each) => each.tier)].sort(([a], [b]) => b - a);
  const leaves = groups.flatMap((group) => group.leaves);
  const fitsDiagram = leaves.length <= 16 && upper.every(([, tier]) => tier.length <= 16);
  const faultsOf = groupBy(
      run.fabric.faults.flatMap((fault) => fault.cables.map((ends) => ({fault, key: [...ends].sort().join('\n')}))),
      ({key}) => key);
  const faultsBetween = (a, b) => (faultsOf.get([a, b].sort().join('\n')) ?? []).map(({fault}) => fault);

  const railsText = ({rails}) =>
      (rails.size > 2 ? `${rails.size} rails` : [...rails].sort(collator.compare).join(', '));
  const racksOf = (group) =>
      spanOf(distinct(group.nodes.map((node) => node.rack).filter(Boolean)).sort(collator.compare));
  const nodesText = (group) =>
      spanOf(group.nodes.map((node) => node.name)) || (isCabling ? 'no named node' : 'no node of this run');
  const miscabled = (group) => group.nodes.filter((node) => node.findings.some((finding) => finding.part === 'cable'));
  const cablesText =
      ({cables, rate}) => [cables > 0 ? counted(cables, 'cable') : 'joined', rate].filter(Boolean).join(' at ');

  // Collisions cost a hashed fabric some of its design rate, so only a finding on the fabric makes a shortfall one.
  const isShort = (rate) => faults.some(isOfFabric) && rate?.gbps < (1 - 2 * run.tolerance) * rate?.design;
  const isOneOfSeveral = (each) => each.findings[0]?.part === 'spine' && each.findings[0].switches.size > 1;

  function attributesOf(each, isMarked) {
    const rate = rateOf.get(each.name);
    const tip =
        [
          each.name, each.place, railsText(each), rate && `Uplinks under load: ${rateText(rate)} GB/s`,
          ...each.findings.slice(0, 4).map((finding) => finding.summary)
        ].filter(Boolean)
            .join('\n');
    return {
      class: classes(
          'switch', stateOf(each.findings), isShort(rate) && 'short', isOneOfSeveral(each) && 'shared',
          isMarked(each) && 'marked'),
      href: addressOf({
        switch: each.name
      }),
      'data-switch': each.name,
      'data-tip': tip,
      'aria-label': tip
    };
  }

  function diagram(isMarked, chosen) {
    const [width, height, step] = [1060, 46, 116];
    const rows = [...upper.map(([, tier]) => tier), leaves];
    const boxes = new Map(rows.flatMap((row, level) => row.map((each, i) => {
      const pitch = width / row.length;
      return [each.name, {each, x: (i + 0.5) * pitch, y: 4 + level * step, width: Math.min(150, pitch - 6)}];
    })));
    const cut = (text, room) => (text.length * 6.4 > room ? `…${text.slice(1 - Math.floor(room / 6.4))}` : text);
    const wire = (from, to, found, tip) => svg('line', {
      class: classes(
          'cable', stateOf(found.map((fault) => fault.finding)),
          chosen && found.some((fault) => fault.finding === chosen) && 'marked'),
      x1: from.x,
      y1: from.y,
      x2: to.x,
      y2: to.y + height,
      'data-tip': [tip, ...found.map((fault) => `${fault.subject}: ${fault.text}`)].join('\n')
    });
    const bottom = 4 + (rows.length - 1) * step + height + 34;
    const wires = bundles.map(
        (bundle) => wire(
            boxes.get(bundle.lower), boxes.get(bundle.upper), faultsBetween(bundle.lower, bundle.upper),
            `${bundle.lower} to ${bundle.upper}: ${cablesText(bundle)}`));
    const hosts = groups.map((group) => {
      const [first, last] = [group.leaves[0], group.leaves.at(-1)].map((leaf) => boxes.get(leaf.name));
      const [x, room] = [(first.x + last.x) / 2, last.x - first.x + Math.min(260, width / leaves.length - 6)];
      const wrong = miscabled(group);
      const state = stateOf(wrong[0]?.findings.filter((finding) => finding.part === 'cable') ?? []);
      const lines = [
        nodesText(group).length * 6.4 > room ? `${group.nodes[0]?.name ?? ''} …` : nodesText(group),
        [counted(group.nodes.length, 'node'), racksOf(group)].filter(Boolean).join(' in '),
        wrong.length > 0 && signed(state, someOf(wrong.map((node) => node.name)))
      ].filter(Boolean);
      return [
        group.leaves.map((leaf) => {
          const above = boxes.get(leaf.name);
          return wire(
              {x: above.x, y: bottom}, above,
              run.fabric.faults.filter((fault) => fault.nodes.length && fault.switches.includes(leaf.name)),
              `${leaf.name}: ${counted(leaf.nodes.size, 'node')}`);
        }),
        svg('rect',
            {class: 'hosts', x: x - room / 2, y: bottom, width: room, height, rx: 4, 'data-tip': lines.join('\n')}),
        lines.map((text, i) => label(x, bottom + 14 + 13 * i, cut(text, room))),
      ];
    });
    const tiles = [...boxes.values()].map(({each, x, y, width: room}) => {
      const rate = rateOf.get(each.name);
      const lines = [
        signed(stateOf(each.findings), cut(each.name, room - 10)), cut(railsText(each) || each.place, room),
        rate && rateText(rate)
      ];
      return svg(
          'a', attributesOf(each, isMarked), svg('rect', {x: x - room / 2, y, width: room, height, rx: 4}),
          lines.filter(Boolean).map(
              (text, i) => label(x, y + 14 + 13 * i, text, 'middle', {class: i ? 'small' : 'name'})));
    });
    return canvas(width, bottom + height + 4, wires, hosts, tiles);
  }

  function tiles(isMarked) {
    const tile = (each) => {
      const rate = rateOf.get(each.name);
      return html(
          'a', attributesOf(each, isMarked), html('b', {}, signed(stateOf(each.findings), each.name)), ' ',
          joined([leaves.length <= 256 && railsText(each), rate && rateText(rate)], ' · '));
    };
    const line = (head, members) =>
        html('div', {class: 'tier'}, html('span', {}, head), html('div', {}, members.map(tile)));
    const headOf = (group) => joined(
        [
          nodesText(group), racksOf(group),
          miscabled(group).length > 0 &&
              html('b', {}, `miscabled: ${someOf(miscabled(group).map((node) => node.name))}`)
        ],
        ' · ');
    return [
      upper.map(([tier, members]) => line(TIERS[tier] ?? `tier ${tier}`, members)),
      groups.map((group) => line(headOf(group), group.leaves)),
    ];
  }

  function detailsOf(each, chosen) {
    const mostPeers = 64;
    const rate = rateOf.get(each.name);
    const rows = bundles.filter(({lower, upper: above}) => lower === each.name || above === each.name)
                     .map((bundle) => {
                       const peer = bundle.lower === each.name ? bundle.upper : bundle.lower;
                       const state = stateOf(faultsBetween(each.name, peer).map((fault) => fault.finding));
                       return {peer, state, text: cablesText(bundle)};
                     })
                     .sort((a, b) => (a.state === 'ok') - (b.state === 'ok') || collator.compare(a.peer, b.peer));
    const link = ({peer, state, text}) => html(
        'a', {
          class: `switch peer ${state}`,
          href: addressOf({
            switch: peer
          })
        },
        html('b', {}, signed(state, peer)), ` ${text}`);
    return html(
        'div', {id: 'switch'},
        html(
            'div', {class: `head ${stateOf(each.findings)}`}, html('h3', {}, signed(stateOf(each.findings), each.name)),
            html(
                'span', {},
                joined([each.place, railsText(each), rate && `uplinks under load: ${rateText(rate)} GB/s`], ' · '))),
        findingLines(each.findings.filter((finding) => finding !== chosen)),
        rows.length > 0 &&
            withArrowKeys(html(
                'div', {class: 'tier'}, html('span', {}, 'cabled to'),
                html('div', {}, rows.slice(0, mostPeers).map(link)))),
        leftOut(rows.length, mostPeers, 'switches'),
        each.nodes.size > 0 &&
            withArrowKeys(html(
                'div', {class: 'tier'}, html('span', {}, counted(each.nodes.size, 'node')),
                html('div', {}, [...each.nodes].sort(byName).map((node) => nodeCell(node))))));
  }

  function cablingTable(chosen) {
    const mostFaults = 200;
    const all = [...run.fabric.faults].sort((a, b) => (b.finding === chosen) - (a.finding === chosen));
    const rows = all.slice(0, mostFaults).map(({finding, code, subject, text}) => ({
                                                class: classes(stateOf([finding]), finding === chosen && 'marked'),
                                                cells: [subject, text, signed(finding.severity, code)]
                                              }));
    return rows.length > 0 && [
      table(['Where', 'What is wrong', 'Finding'], rows, {id: 'cabling', class: 'results'}),
      leftOut(all.length, mostFaults, 'under Findings')
    ];
  }

  const view = html('div');

  function draw(shown, marked, chosen) {
    const isMarked = (each) => marked.has(each);
    const {bisection} = run.fabric;
    const legend = [
      rateOf.size ? 'A leaf shows the GB/s that its uplinks carried under load, out of their design rate.' :
                    !isCabling && 'No uplink was measured under load.',
      switches.some(isOneOfSeveral) && 'Dashed: one of these is slow, and the run cannot tell which.',
      bisection && `Bisection: ${rateText(bisection)} GB/s.`,
      !upper.length && 'No switch above the leaves is known.',
      !fitsDiagram && bundles.length > 0 &&
          'There are too many switches to draw their cables: choose one to see its own.',
    ];
    replace(
        view, note(legend.filter(Boolean).join(' ')), shown && detailsOf(shown, chosen),
        fill(
            picture(
                counted(switches.length, 'switch', 'switches'),
                withArrowKeys(html('div', {}, fitsDiagram ? diagram(isMarked, chosen) : tiles(isMarked)))),
            {class: fitsDiagram ? '' : 'long'}, []),
        cablingTable(chosen));
  }

  const onlyOf = (finding) =>
      (finding?.switches.size === 1 ? [...finding.switches][0] : switchNamed.get(finding?.leaf));
  draw(onlyOf(faults.find(isOfFabric)), new Set());
  return {
    id: 'fabric',
    title: 'Fabric',
    content: view,
    shows: (finding) => finding.switches.size > 0 || cablingOf(finding).length > 0,
    show: (finding) => draw(onlyOf(finding), finding.switches, finding),
    choose: (each) => draw(each, new Set([each])),
  };
}
