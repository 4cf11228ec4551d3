// What was last loaded, and why the load after that failed.
const shown = {
  run: undefined,
  data: null,
  error: null,
  loads: 0,
  timer: 0,
  isNew: false
};

function problemBanner() {
  if (shown.error.status === 404) return banner('bad', shown.error.message);
  const source = isLocalRun ? 'The run has ended, or does not answer.' : 'The master does not answer.';
  return banner(
      'bad', shown.error.status < 500 ? shown.error.message : source, shown.data && ' What you see is from before.',
      ' Trying again…');
}

function toggleTheme() {
  localStorage.setItem('theme', document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark');
  applyTheme();
  render();
}

function render() {
  const log = document.querySelector('.lines');
  const followsLog = !log || log.scrollHeight - log.scrollTop - log.clientHeight < 30;
  patch(document.getElementById('app'), [
    h('nav', {class: 'top'}, brand(), !isLocalRun && shown.run && h('a', {href: '#/'}, 'Cluster'),
      h('span', {class: 'push row'}, !canOperate && badge('read-only', 'plain'),
        shown.error ? badge('stale', 'bad') : badge('live', 'good'),
        h('button', {id: 'theme', onclick: toggleTheme},
          document.documentElement.dataset.theme === 'dark' ? 'Light' : 'Dark'))),
    h('main', {}, h('div', {class: 'banners'}, shown.error && problemBanner()),
      shown.data ? (shown.run ? topologyView : clusterView)(shown.data) : !shown.error && empty('Loading…')),
  ]);
  document.title = shown.run && shown.data ? `${shown.data.name} · Millrace` : 'Millrace';
  if (followsLog) document.querySelectorAll('.lines').forEach(lines => lines.scrollTo(0, lines.scrollHeight));
  if (!shown.isNew || !shown.data) return;
  shown.isNew = false;
  document.querySelector('h1').focus();
  document.querySelectorAll('.node[aria-pressed="true"]')
      .forEach(node => node.scrollIntoView({block: 'nearest', inline: 'center'}));
  scrollTo(0, 0);
}

// A page that nobody sees asks for nothing, and so closes its tap.
async function refresh() {
  clearTimeout(shown.timer);
  const load = ++shown.loads;
  const outcome = await (shown.run ? loadTopology(shown.run) : loadCluster())
                      .then(data => ({data, error: null}), error => ({error}));
  if (load !== shown.loads) return;
  Object.assign(shown, outcome);
  if (isLocalRun && !shown.run && shown.data) return location.replace(`#/topologies/${shown.data.topologies[0].run}`);
  if (!document.hidden) shown.timer = setTimeout(refresh, 1000);
  render();
}

function navigate() {
  Object.assign(shown, {run: location.hash.split('#/topologies/')[1], data: null, error: null, isNew: true});
  Object.assign(choice, {unit: null, tab: 'Units'});
  feed.unit = '';
  render();
  refresh();
}

addEventListener('hashchange', navigate);
document.addEventListener('visibilitychange', refresh);
applyTheme();
navigate();
