// Keeps the page up to date: asks the server, follows the address, and says when what it shows is old.

import {byId, html, replace} from './dom.js';
import {colourAt, count, measures} from './figures.js';
import {drawMap} from './map.js';
import {causesPanel, devicePanel, linkPanel, problemPanel} from './panel.js';
import {startSearch} from './search.js';

const retrySeconds = 3;
const staleIntervals = 3;

let overview;
let answeredAt; // when the switches answered, by this browser's clock
let lostServer = false;
let measure = 'load';
let selection = {};
let timer;
let asking = false;

async function ask(what, parameters = {}) {
  const response = await fetch(`api/${what}?${new URLSearchParams(parameters)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// refresh stops while the page is hidden, and then the server stops asking the switches.
async function refresh() {
  clearTimeout(timer);
  if (document.hidden || asking) return;
  asking = true;
  const answer = await ask('overview').catch(() => undefined);
  asking = false;
  lostServer = !answer;
  timer = setTimeout(refresh, 1000 * (answer ? Math.max(0.1, answer.next) : retrySeconds));
  if (answer) {
    overview = answer;
    answeredAt = Date.now() - 1000 * answer.age;
    await select();
  }
  showStatus();
}

// select opens what the address names.
async function select() {
  const address = location.hash;
  const wanted = new URLSearchParams(address.slice(1));
  const chosen = {};
  try {
    chosen.device = wanted.has('device') ? await ask('device', {name: wanted.get('device')}) : undefined;
    chosen.link = chosen.device?.links.find(link => link.port === wanted.get('port'));
  } catch (error) {
    chosen.problem = error.message;
  }
  if (address !== location.hash) return;
  selection = chosen;
  showMap();
  showPanel();
}

function showMap() {
  if (!overview) return;
  drawMap(byId('map'), overview, measure, selection);
  const sizes = [count(overview.switches.length, 'switch', 'switches'), count(overview.servers, 'server'), count(overview.cables, 'link')];
  replace(byId('size'), sizes.join(' · '));
  replace(byId('drawn'), overview.links.length < overview.cables && 'Only the worst links are drawn. Open a switch for all of its own.');
}

function showPanel() {
  if (!overview) return;
  const {device, link, problem} = selection;
  const panel = byId('panel');
  const scrolled = panel.scrollTop;
  if (problem) {
    replace(panel, problemPanel(problem));
  } else if (link) {
    replace(panel, linkPanel(overview, link));
  } else {
    replace(panel, device ? devicePanel(overview, device) : causesPanel(overview));
  }
  panel.scrollTop = scrolled;
}

function whyNotCurrent(age) {
  if (lostServer) return `ucentral-fabric serve does not answer.${overview ? ' What is shown is old.' : ''}`;
  if (overview?.failure) return `The fabric cannot be asked: ${overview.failure}`;
  if (age > Math.max(15, staleIntervals * overview?.interval)) return 'The switches have not answered yet. What is shown is old.';
  return '';
}

function verdict() {
  const unseen = overview.switches.filter(item => item.unseen).length;
  const causes = overview['cause-count'];
  const words = [causes > 0 && count(causes, 'cause'), unseen > 0 && `${count(unseen, 'switch', 'switches')} unseen`].filter(Boolean);
  if (words.length === 0) return ['good', 'No cause of trouble'];
  return [causes > 0 ? 'bad' : 'unsure', words.join(' · ')];
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text; // or a screen reader would say it every second
}

function showStatus() {
  const age = Math.max(0, Math.round((Date.now() - answeredAt) / 1000));
  const doubt = whyNotCurrent(age);
  setText(byId('warning'), doubt);
  byId('warning').hidden = !doubt;
  document.body.classList.toggle('stale', Boolean(doubt));
  if (!overview) return;
  const [kind, words] = doubt ? ['unsure', 'Unknown'] : verdict();
  byId('verdict').className = kind;
  setText(byId('verdict'), words);
  setText(byId('age'), `asked ${age} s ago`);
  document.title = `${words} – Fabric`;
}

function colourBy(name) {
  measure = name;
  for (const button of byId('measures').children) button.setAttribute('aria-pressed', button.value === name);
  const ramp = html('i');
  ramp.style.background = `linear-gradient(90deg, ${[0, 1, 2, 3].map(i => colourAt(name, i / 3))})`;
  replace(byId('scale'), measures[name].ends[0], ramp, measures[name].ends[1]);
  showMap();
}

for (const [name, {title}] of Object.entries(measures)) {
  const button = html('button', {value: name}, title);
  button.addEventListener('click', () => colourBy(name));
  byId('measures').append(button);
}
colourBy(measure);
startSearch(ask);
addEventListener('hashchange', () => {
  byId('panel').scrollTop = 0;
  select();
});
document.addEventListener('visibilitychange', refresh);
new ResizeObserver(showMap).observe(byId('frame'));
setInterval(showStatus, 1000);
refresh();
