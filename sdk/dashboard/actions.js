// Asks before `act`, and stays open to show a refusal.
function confirmAction({title, text, label, tone = 'info', fields, act}) {
  const dialog = document.getElementById('dialog');
  const problem = h('div');
  const proceed = h('button', {class: `primary ${tone}`}, label);
  const onsubmit = async event => {
    event.preventDefault();
    proceed.disabled = true;
    try {
      await act();
      dialog.close();
      refresh();
    } catch (error) {
      patch(problem, [banner('bad', h('pre', {}, error.message))]);
    }
    proceed.disabled = false;
  };
  dialog.replaceChildren(
      h('form', {onsubmit}, h('h2', {id: 'dialog-title'}, title), h('p', {class: 'muted'}, text), fields, problem,
        h('div', {class: 'row'}, h('button', {class: 'push', type: 'button', onclick: () => dialog.close()}, 'Cancel'),
          proceed)));
  dialog.showModal();
}

function askToRescale({name, run, units}) {
  const inputs = units.map(
      unit => h('input', {class: 'push', type: 'number', min: 1, max: 1024, required: true, value: unit.tasks}));
  const act = () => {
    const changed = units.map((unit, index) => [unit.name, inputs[index].valueAsNumber])
                        .filter(([, tasks], index) => tasks !== units[index].tasks);
    if (changed.length === 0) throw new Error('No number was changed.');
    return api(`topologies/${run}/rescale`, 'POST', Object.fromEntries(changed));
  };
  confirmAction({
    title: `Rescale ${name}`,
    text: 'It stops at a checkpoint, and goes on with its state on these numbers of tasks.',
    label: 'Rescale',
    act,
    fields:
        h('div', {class: 'fields'}, units.map((unit, index) => h('label', {class: 'row'}, unit.name, inputs[index]))),
  });
}

function askToKill({name, run}) {
  const force = h('input', {type: 'checkbox'});
  confirmAction({
    title: `Kill ${name}?`,
    text: 'Its inputs end, and what they have read is processed and flushed. This cannot be undone.',
    label: 'Kill',
    tone: 'bad',
    fields: h('label', {class: 'row'}, force, 'Stop at once, without flushing'),
    act: () => api(`topologies/${run}/kill?force=${force.checked}`, 'POST'),
  });
}

function actionButtons(topology) {
  if (isOver(topology) || !canOperate) return [];
  const [label, text] = topology.state === 'paused' ?
      ['Resume', 'Its inputs are asked for tuples again.'] :
      ['Pause', 'Its inputs are asked for no more tuples. Everything else goes on.'];
  const act = () => api(`topologies/${topology.run}/${label.toLowerCase()}`, 'POST');
  return [
    h('button', {onclick: () => confirmAction({title: `${label} ${topology.name}?`, text, label, act})}, label),
    !isLocalRun && h('button', {onclick: () => askToRescale(topology)}, 'Rescale'),
    h('button', {class: 'danger', onclick: () => askToKill(topology)}, 'Kill')
  ];
}
