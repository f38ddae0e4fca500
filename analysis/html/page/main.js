// Puts the sections in order, and follows the addresses within the page.
//
// A section has an id, a title and content; one without data is null. One with pictures tells by `shows(finding)`
// whether it has that finding's part, and marks it on `show(finding)`. Some can `choose` a node, switch or case.

const summary = summaryParts().filter(Boolean);
const views = [
  comparisonSection(), mapSection(), nodeSection(), fabricSection(), heatSection(false), heatSection(true),
  pairsSection(), baselineSection(), distributionsSection(), sweepsSection(), soakSection(), inventorySection(),
  leftOutSection()
].filter(Boolean);
const sections = new Map([...summary, ...views].map((section) => [section.id, section]));
const context = html('div', {id: 'context', role: 'status'});

/** Brings the section into view, and in it what is marked. */
function reveal(id, above) {
  const element = document.getElementById(id);
  if (above) element.firstChild.after(context);
  context.replaceChildren(...(above ? [above] : []));
  element.firstChild.focus({preventScroll: true});
  element.scrollIntoView();
  if (above) element.querySelector('.marked')?.scrollIntoView({block: 'nearest'});
}

/** #node=NAME, #switch=NAME, #case=INDEX, or #finding=NUMBER with or without &in=SECTION. */
function follow(address) {
  const choice = new URLSearchParams(address.slice(1));
  for (const element of document.querySelectorAll('.marked')) element.classList.remove('marked');
  const finding = run.findings[choice.get('finding') - 1];
  if (finding) {
    const pictures = picturesOf(finding, sections);
    const section = pictures.find(({id}) => id === choice.get('in')) ?? pictures[0];
    section.show?.(finding);
    return reveal(section.id, findingLine(finding));
  }
  const targets = {
    node: ['node', (name) => nodeNamed.get(name)],
    switch: ['fabric', (name) => switchNamed.get(name)],
    case: ['distributions', (index) => run.cases[Number(index)]],
  };
  for (const [key, [id, find]] of Object.entries(targets)) {
    if (!choice.has(key) || !sections.has(id)) continue;
    const item = find(choice.get(key));
    if (item) sections.get(id).choose(item);
    return reveal(id, !item && html('p', {}, `This report has no ${key} ${choice.get(key)}.`));
  }
}

/** The nodes whose names hold the text, or else such switches. One that has the very name stands alone. */
function lookUp(typed) {
  const text = typed.trim().toLowerCase();
  const among = (items) => {
    const similar = text ? items.filter(({name}) => name.toLowerCase().includes(text)) : [];
    const exact = similar.filter(({name}) => name.toLowerCase() === text);
    return exact.length ? exact : similar;
  };
  const found = among(nodesBySwitch);
  // The page of a dump has no view of a node, so a node leads to its leaf.
  const leaves = found.length ? isCabling ? switches.filter((each) => each.nodes.has(found[0])) : [] : among(switches);
  const address = leaves.length ? addressOf({
    switch: leaves[0].name
  }) :
                                  found.length && addressOf({node: found[0].name});
  const items = found.length ? found : leaves;
  return {
    found,
    address,
    only: items.length === 1,
    status: text && (items.length === 1 ? items[0].name : counted(items.length, 'match', 'matches'))
  };
}

function watchFindBox(box) {
  box.addEventListener('input', () => {
    const {found, address, only, status} = lookUp(box.value);
    document.getElementById('matches').textContent = status;
    sections.get('map')?.find(found);
    if (only && address) {
      history.replaceState(null, '', address);
      follow(address);
      box.focus({preventScroll: true});
    } else {
      document.querySelector('.found')?.scrollIntoView({block: 'center'});
    }
  });
  box.addEventListener('keydown', (event) => {
    const {address} = event.key === 'Enter' ? lookUp(box.value) : {};
    if (!address) return;
    history.replaceState(null, '', address);
    follow(address);
  });
}

const sectionOf = ({id, title, content}) => html('section', {id}, html('h2', {tabindex: -1}, title), content);
const findings = findingsSection(sections);
const later = (isCabling ? [...views, findings] : [findings, ...views]).filter(Boolean);
document.title = `${run.verdict.split(':')[0]}: ${run.files[0].name}`;
fill(document.querySelector('main'), {}, [
  html('div', {id: 'summary', class: isCabling ? '' : 'page'}, verdictBanner(), scopeList(), summary.map(sectionOf)),
  later.map(sectionOf),
]);
fill(
    document.getElementById('contents'), {},
    [{id: 'summary', title: 'Summary'}, ...later].map(({id, title}) => html('a', {href: `#${id}`}, title)));
watchFindBox(document.getElementById('find'));
followPointer(document.getElementById('tooltip'));
addEventListener('hashchange', () => follow(location.hash));
// A link to the present address changes nothing, and so is not told.
addEventListener(
    'click', ({target}) => target.closest('a')?.getAttribute('href') === location.hash && follow(location.hash));
follow(location.hash);
document.body.dataset.ready = '1';
