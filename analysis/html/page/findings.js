// The verdict, and the findings with their links to the pictures.

function verdictBanner() {
  return html(
      'header', {id: 'verdict', class: run.decision}, note(`fabricvet report of ${run.file}`),
      html('h1', {}, run.verdict),
      run.source === 'simulated' &&
          html('p', {}, 'Nothing was measured: every figure comes from a model of the cluster.'),
      run.source === 'cpu' && html('p', {}, 'No GPU was tested: the figures are those of host memory and MPI.'),
      run.source === 'imported' &&
          html('p', {}, 'The figures come from the logs of other tools, which have no topology and no retests.'),
      run.shareGpu && html('p', {}, 'Speeds on a shared GPU are no link\'s, so none is shown.'),
      html('p', {}, run.coverage), run.resolution && html('p', {id: 'resolution'}, run.resolution),
      run.gaps.length > 0 && [html('p', {}, 'Incomplete:'), html('ul', {}, run.gaps.map((gap) => html('li', {}, gap)))],
      run.notCovered.length > 0 && html('p', {id: 'not-covered'}, `Not covered: ${run.notCovered.join('; ')}.`),
      run.exclude && run.source === 'imported' &&
          html('p', {}, 'Check these names before use: they may only be those of the log files.'),
      run.exclude && html('p', {}, 'Nodes to exclude: ', html('code', {}, run.exclude)));
}

/** The section that shows a finding best, of those that the page has. */
function sectionFor(finding, sections) {
  const kase = run.cases[finding.row?.case];
  const plotted = (id) => sections.get(id)?.cases.includes(kase) && id;
  const wishes = [
    /stall|sag|rising-errors|flap/.test(finding.code) && 'soak',
    finding.code === 'sweep-hole' && 'sweeps',
    finding.basis === 'baseline' && plotted('baseline'),
    plotted('node-heat'),
    plotted('gpu-heat'),
    plotted('distributions'),
    finding.part !== 'switch' && finding.code !== 'rank-lost' && 'inventory',
    'map',
  ];
  return sections.get(wishes.find((id) => sections.has(id)));
}

function findingsSection(sections) {
  function entry(finding) {
    const section = sectionFor(finding, sections);
    const link = html('a', {class: 'show', href: `#${section.id}`}, `Show: ${section.title}`);
    link.addEventListener('click', () => {
      const choice = {
        kase: run.cases[finding.row?.case],
        nodes: finding.nodes.flatMap((name) => nodeNamed.get(name) ?? [])
      };
      sections.get('map').show(choice);
      section.show?.(choice);
    });
    const word = {fail: 'FAIL', warn: 'WARN', info: 'NOTE'}[finding.severity];
    return html(
        'div', {class: 'finding'},
        html(
            'p', {}, html('span', {class: `badge ${finding.severity}`}, signed(finding.severity, word)),
            html('b', {}, finding.summary), ' ', link),
        html('ul', {}, [finding.comparison, ...finding.evidence].map((line) => html('li', {}, line))),
        finding.alternatives.length > 1 && html('p', {}, `It may as well be: ${finding.alternatives.join('; ')}.`),
        finding.action && html('p', {}, finding.action));
  }

  return {
    id: 'findings',
    title: 'Findings',
    content: run.findings.length ? run.findings.map(entry) : html('p', {}, 'None.')
  };
}
