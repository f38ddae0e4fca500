// The first page, which stands alone: what was required, what was found, and the place to sign for it.

const CAVEATS = {
  simulated: 'Nothing was measured: every figure comes from a model of the cluster.',
  cpu: 'No GPU was tested: the figures are those of host memory and MPI.',
  imported: 'The figures come from the logs of other tools, which have no topology and no retests.',
};

function verdictBanner() {
  const {started, version, slurm_job: job} = run.provenance ?? {};
  const about =
      [`fabricvet report of ${run.files[0].name}`, started && `started ${started}`, job && `job ${job}`, version];
  return html(
      'header', {id: 'verdict', class: run.decision}, note(about.filter(Boolean).join(' · ')),
      html('h1', {}, run.verdict), CAVEATS[run.source] && html('p', {}, CAVEATS[run.source]),
      run.shareGpu && html('p', {}, 'Speeds on a shared GPU do not reflect any link, so none is shown.'),
      run.exclude && html('p', {}, 'Nodes to exclude: ', html('code', {}, run.exclude)),
      run.exclude && run.source === 'imported' &&
          html('p', {}, 'Check these names before use: they may only be those of the log files.'));
}

function scopeList() {
  const halved = run.cases.filter((kase) => kase.halved);
  const entries = [
    ['tested', 'Tested', run.coverage?.replace(/^Coverage: /, '')],
    ['only', 'Only', run.only.join('; ')],
    ['gaps', 'Incomplete', run.gaps.join('; ')],
    ['not-covered', 'Not tested', run.notCovered.join('; ')],
    ['resolution', 'Resolution', run.resolution],
    [
      'halved', 'Halved',
      halved.length > 0 &&
          'Rates are GB/s in one direction, with each byte counted once. Where a tool prints the sum of both ' +
              'directions, or counts a copy inside a GPU twice, the figure here is half of the log\'s, and marked ½.'
    ],
  ];
  return html(
      'dl', {},
      entries.filter(([, , text]) => text).map(([id, name, text]) => [html('dt', {}, name), html('dd', {id}, text)]));
}

function requirementsPart() {
  const view = html('div');

  function draw(finding) {
    const rows = run.requirements.map((each) => {
      const state = each.status === 'met' ? 'ok' : each.status === 'unmet' && !each.waived ? 'fail' : 'warn';
      const result = each.waived ? 'waived' : {met: 'met', unmet: 'not met', unmeasured: 'not measured'}[each.status];
      return {
        class: classes(state, finding && concerns(finding, each) && 'marked'),
        cells: [
          [each.group && `${each.group}: `, each.text], each.required, each.found || each.note, each.where,
          each.unmet > 0 ? `${number(each.rows)}, ${number(each.unmet)} not met` : number(each.rows),
          signed(state, result)
        ]
      };
    });
    replace(
        view,
        rows.length ?
            table(['Requirement', 'Required', 'Worst found', 'Where', 'Checked', 'Result'], rows, {class: 'results'}) :
            note(
                run.criteria ?
                    'The criteria are under Inventory.' :
                    'No criteria were given, so parts were judged against hardware floors and their peers.'));
  }

  const concerns = (finding, each) => each.status === 'unmet' && finding.term && each.text.startsWith(finding.term);
  draw();
  return {
    id: 'requirements',
    title: 'Requirements',
    content: view,
    shows: (finding) => run.requirements.some((each) => concerns(finding, each)),
    show: draw,
  };
}

/** What the case's figures were held against, the strictest first. */
function limitText(kase) {
  const range = (values) => distinct([least(values), greatest(values)].map(figure)).join('–');
  const sign = kase.latency ? '≤' : '≥';
  if (kase.limits.length) return `${sign} ${range(kase.limits)} (criteria)`;
  const {level, by, expected} = kase.example ?? {};
  if (level === 'slow' && ['racks', 'published'].includes(by)) return `≈ ${figure(expected)} (${by})`;
  if (kase.floors.length) return `${sign} ${range(kase.floors.map(([warn]) => warn))} (hardware)`;
  return kase.peers.length ? `≈ ${range(kase.peers.map((each) => Number(each.toPrecision(3))))} (peers)` : '';
}

/** Figures that only agree with each other may all be slow. */
function basisOf(cases) {
  const [kase] = cases;
  if (cases.length > 1 || kase.limits.length || kase.floors.length) return 'as expected';
  return {peers: 'like their peers', alone: 'as the links allow'}[kase.example?.by] ?? 'as expected';
}

/** For these cases together. Only findings decide: a slow figure in a case that none cites is just pointed out. */
function outcomeOf(cases) {
  const sum = (key) => cases.reduce((total, kase) => total + kase[key], 0);
  const words = ['failed', 'slow', 'unjudged'].filter(sum).map((key) => `${number(sum(key))} ${key}`).join(', ');
  const count = number(sum('count') + sum('failed'));
  const state = stateOf(faults.filter((finding) => cases.includes(caseOf(finding))));
  const sign = SIGNS[state] ?? (sum('failed') + sum('slow') > 0 && '▼');
  const text = words ? (cases.length > 1 ? words : `${words} of ${count}`) :
      state === 'ok' ? `${count} ${basisOf(cases)}` :
                       'see the findings';
  return {state: classes(state, sign && 'noted'), text: sign ? `${sign} ${text}` : text};
}

function testsPart() {
  // What is left of one printed sheet.
  const taken =
      1.5 * (run.requirements.length + Math.min(8, faults.length) + (run.repairs?.length ?? 0)) + run.history.length;
  const mostLines = Math.max(0, Math.min(18, Math.floor(38 - taken)));
  const accused = new Set(faults.map(caseOf));
  const need = (kase) => (accused.has(kase) ? 0 : kase.latency ? 2 : 1);
  const chosen = new Set(
      run.cases.filter((kase) => kase.main || accused.has(kase)).sort((a, b) => need(a) - need(b)).slice(0, mostLines));
  if (!run.cases.length) return null;
  const rows = run.cases.filter((kase) => chosen.has(kase)).map((kase) => {
    const {state, text} = outcomeOf([kase]);
    const {example} = kase;
    const name =
        html('a', {href: addressOf({case: run.cases.indexOf(kase)})}, titleOf(kase).replace(/^collective /, ''));
    return {
      class: state,
      cells: [
        [name, kase.halved && ' ½'], limitText(kase),
        kase.count > 0 && withUnit(kase, kase.median).replace('busbw ', ''),
        example && (hasFailed(example) ? valueText(kase, example) : figure(example.value)),
        example?.where.replace('->', '→'), text
      ]
    };
  });
  const others = run.cases.filter((kase) => !chosen.has(kase));
  if (others.length) {
    const {state, text} = outcomeOf(others);
    rows.push({class: state, cells: [counted(others.length, 'other case'), '', '', '', '', text]});
  }
  return {
    id: 'tests',
    title: 'Tests',
    content: [
      table(['Test', 'Expected', 'Median', 'Worst', 'Where', 'Figures'], rows, {class: 'results'}),
      note('Collectives are in busbw. ✕ ▲ a finding is based on this case; ▼ other figures below expectation.'),
    ],
  };
}

function openPart() {
  const open = faults.filter((finding) => !finding.waiver);
  return {
    id: 'open',
    title: 'Open findings',
    content: open.length ? findingLines(open) : html('p', {}, 'No failure and no warning.')
  };
}

function waivedPart() {
  const lines = run.findings.filter((finding) => finding.waiver).map((finding) => fill(findingLine(finding), {}, [
                                                                       ' ', html('i', {}, `Reason: ${finding.waiver}`)
                                                                     ]));
  const unused = run.waivers.filter((waiver) => !waiver.findings)
                     .map(({text, reason}) => note(`The waiver of ${text} covers no finding. Its reason: ${reason}`));
  return lines.length + unused.length > 0 && {id: 'waived', title: 'Waived findings', content: [lines, unused]};
}

function historyPart() {
  if (!run.history.length) return null;
  const runs = run.history.map(
      ({file,
        began,
        suite,
        narrowed,
        complete,
        nodes}) => [file, began, `${narrowed ? 'part of ' : ''}${suite}${complete ? '' : ', cut short'}`, nodes]);
  const repairs = run.repairs.map(({summary, found, cleared}) => [summary, found, cleared]);
  return {
    id: 'history',
    title: 'Runs and repairs',
    content: [
      table(['Run', 'Began, UTC', 'Suite', 'Nodes'], runs, {id: 'runs', class: 'results'}),
      repairs.length > 0 &&
          table(['Repaired failure', 'Found in', 'Cleared by'], repairs, {id: 'repairs', class: 'results'}),
    ],
  };
}

function signOffPart() {
  const files = run.files.map(
      ({role, name, sha256}) =>
          html('p', {}, `${role}: ${name}`, sha256 && [', SHA-256 ', html('code', {class: 'checksum'}, sha256)]));
  const blanks =
      ['Tested by', 'Signature', 'Date', 'Accepted by', 'Signature', 'Date'].map((text) => html('div', {}, text));
  return {
    id: 'sign-off',
    title: isCabling ? 'Files' : 'Sign-off',
    content: [
      !isCabling && html('p', {}, html('b', {}, run.verdict)), files,
      !isCabling && html('div', {class: 'blanks'}, blanks)
    ],
  };
}

const summaryParts = () => isCabling ?
    [signOffPart()] :
    [requirementsPart(), testsPart(), openPart(), waivedPart(), historyPart(), signOffPart()];
