// The timeline: for each step, the threads that ran and those that were held up, stacked.
import { countText, element, percentText, ratioText, timeText } from './text.js';

const LAYERS = {
  running: 'running',
  'run-queue': 'waiting for a CPU',
  throttled: 'throttled',
  lock: 'waiting for a lock',
  disk: 'waiting for a disk',
};

export function clockText(ms) {
  return `${new Date(ms).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
}

function painted(tag, layer) {
  const made = element(tag);

  made.style.background = `var(--${layer})`;
  return made;
}

export function showTimeline(section, timeline, untimedEvent) {
  const { steps } = timeline;
  const layers = Object.keys(LAYERS).filter((layer) => steps.some((step) => step[layer] > 0));
  const most = Math.max(...steps.map((step) => layers.reduce((sum, layer) => sum + (step[layer] || 0), 0)));
  const amountText = untimedEvent ? countText : ratioText;
  const plot = section.querySelector('.plot');
  let chosen = 0;

  function momentText(seconds) {
    const offset = timeText(seconds * 1e9);

    return timeline.start_ms === null ? offset : `${offset} (${clockText(timeline.start_ms + 1000 * seconds)})`;
  }

  function choose(index) {
    plot.children[chosen].classList.remove('chosen');
    chosen = Math.min(Math.max(index, 0), steps.length - 1);
    plot.children[chosen].classList.add('chosen');
    const step = steps[chosen];
    const parts = layers.filter((layer) => step[layer] >= 0.005).map(
      (layer) => `${amountText(step[layer])} ${untimedEvent || LAYERS[layer]}`);
    const top = step.top ? `. Busiest: ${step.top[0]}, ${percentText(100 * step.top[1])}` : '';
    const text = `At ${momentText(chosen * timeline.step_seconds)}: ${
      'running' in step ? parts.join(', ') || 'idle' : 'not recorded'}${top}`;

    section.querySelector('.detail').textContent = text;
    Object.assign(plot, { ariaValueMax: steps.length - 1, ariaValueNow: chosen, ariaValueText: text });
  }

  if (!(most > 0)) {
    section.hidden = true;
    return;
  }
  section.querySelector('.legend').append(
    element('span', { className: 'quiet' }, `${untimedEvent || 'Threads'}, up to ${amountText(most)}:`),
    ...layers.map((layer) => element('span', {}, painted('i', layer), LAYERS[layer])));
  plot.append(...steps.map((step, index) => {
    const bar = element('div', { className: 'running' in step ? '' : 'gap', onpointermove: () => choose(index) });

    if (index && index === steps.length - 1) bar.style.flexGrow = timeline.seconds / timeline.step_seconds - index;
    for (const layer of layers) {
      bar.appendChild(painted('div', layer)).style.height = `${100 * (step[layer] || 0) / most}%`;
    }
    return bar;
  }));
  plot.onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];

    if (!move) return;
    event.preventDefault();
    choose(chosen + move);
  };
  const [start, end] = section.querySelectorAll('.axis span');
  start.textContent = '0';
  end.textContent = timeText(timeline.seconds * 1e9);
  choose(0);
}
