// The panel beside the map: the causes, or else the device or the link that is open.

import {addressOf, html} from './dom.js';
import {bytes, colourAt, count, isDown, levelOf, measures, percent, perSecond} from './figures.js';

const maxListed = 8;

const open = (device, port) => html('a', {href: addressOf(device, port)}, port ? `${device} ${port}` : device);
const back = () => html('a', {class: 'back', href: '#'}, '← Causes');
const note = text => html('p', {class: 'note'}, text);
const warning = text => html('p', {class: 'warning'}, text);

function table(headings, rows) {
  return html('table', {},
    html('thead', {}, html('tr', {}, headings.map(heading => html('th', {}, heading)))),
    html('tbody', {}, rows));
}

function shortList(items, total, describe) {
  return html('ul', {class: 'places'},
    items.slice(0, maxListed).map(item => html('li', {}, describe(item))),
    total > maxListed && html('li', {class: 'note'}, `and ${total - maxListed} more`));
}

function causeCard(cause, index) {
  const victims = cause['victim-count'];
  const switches = new Set(cause.victims?.map(victim => victim.switch)).size;
  const reach = victims === cause.victims?.length ? ` on ${count(switches, 'switch', 'switches')}` : '';
  return html('article', {class: 'cause'},
    html('h3', {}, html('span', {class: 'rank'}, String(index + 1)), cause.code),
    html('p', {class: 'place'}, open(cause.switch, cause.port), cause.peer && [' → ', open(cause.peer), ' ', cause['peer-port']]),
    html('p', {}, cause.summary),
    html('ul', {class: 'evidence'}, cause.evidence?.map(line => html('li', {}, line))),
    victims > 0 && [
      html('h4', {}, `Pauses ${count(victims, 'port')}${reach}`),
      shortList(cause.victims, victims, victim => [open(victim.switch, victim.port), html('span', {class: 'note'}, ` → ${victim.peer}`)]),
    ],
    cause.next && [html('h4', {}, 'Next'), html('code', {}, cause.next)]);
}

export function causesPanel(overview) {
  const unseen = overview.switches.filter(item => item.unseen);
  const unlisted = overview['cause-count'] - overview.causes.length;
  const none = unseen.length > 0 ? 'None shows on the switches that answered. One may lie on those that did not.' : 'None. Every switch answered.';
  return [
    html('h2', {}, 'Causes'),
    overview.causes.length > 0 ? overview.causes.map(causeCard) : note(none),
    unlisted > 0 && note(`ucentral-fabric diagnose lists ${unlisted} more.`),
    unseen.length > 0 && [
      html('h2', {}, 'Unseen'),
      shortList(unseen, unseen.length, item => [open(item.name), html('span', {class: 'note'}, ` ${item.unseen}`)]),
    ],
  ];
}

// causesAt returns the cards of the causes that have an end which passes a test.
function causesAt(overview, isHere) {
  return overview.causes.map((cause, i) => (isHere(cause.switch, cause.port) || isHere(cause.peer, cause['peer-port'])) && causeCard(cause, i));
}

function figureCell(measure, link) {
  const cell = html('td', {class: 'number'}, measures[measure].write(link[measure]));
  const level = levelOf(measure, link);
  if (level > 0) cell.style.boxShadow = `inset 0 -2px ${colourAt(measure, level)}`;
  return cell;
}

function vitals({health, revision, established, sessions, alarms}) {
  const figure = (name, value) => html('div', {}, html('b', {}, String(value)), name);
  return [
    html('div', {class: 'vitals'}, figure('health', health), figure('revision', revision), figure('BGP sessions', `${established}/${sessions}`)),
    alarms?.map(alarm => html('p', {class: 'alarm'}, html('b', {}, `${alarm.code} ${alarm.resource ?? ''}`), ' ', alarm.text)),
  ];
}

export function devicePanel(overview, device) {
  const rows = device.links.map(link => html('tr', {},
    html('td', {}, html('a', {href: addressOf(link.device, link.port)}, link.port)),
    html('td', {}, open(link.peer)),
    link.state === 'up'
      ? Object.keys(measures).map(measure => figureCell(measure, link))
      : html('td', {class: isDown(link) ? 'number bad' : 'number note', colspan: 3}, link.state)));
  return [
    back(),
    html('h2', {}, device.name, html('small', {}, [device.role, device.group].filter(Boolean).join(' · '))),
    device.unseen && warning(`Unseen: ${device.unseen}. The figures below are its neighbours'.`),
    device.vitals && vitals(device.vitals),
    causesAt(overview, name => name === device.name),
    table(['Port', 'Cabled to', ...Object.values(measures).map(measure => measure.title)], rows),
  ];
}

const lastWindow = counts => counts?.at(-1)?.toLocaleString('en');

const portFigures = [
  ['State', port => port.state],
  ['Speed', port => port.speed && `${port.speed / 1000}G`],
  ['Flaps in a minute', port => String(port.flaps ?? 0)],
  ['Sends', port => percent(port.tx)],
  ['Sends as lossy', port => percent(port.lossy)],
  ['Receives', port => percent(port.rx)],
  ['Is paused', port => percent(port.paused)],
  ['Pauses its peer', port => percent(port.pausing)],
  ['Watchdog acts', port => port.stormed ? 'yes' : 'no'],
  ['Queue', port => bytes(port.queue)],
  ['Marked by ECN', port => percent(port.marked)],
  ['Lossless drops', port => perSecond(port['lossless-drops'])],
  ['Lossy drops', port => perSecond(port['lossy-drops'])],
  ['Damaged frames', port => perSecond(port.errors)],
  ['Packets sent in 10 s', port => lastWindow(port.sent)],
  ['Packets received', port => lastWindow(port.received)],
];

export function linkPanel(overview, link) {
  const ends = [{name: link.device, port: link.port, sample: link.near}, {name: link.peer, port: link['peer-port'], sample: link.far}];
  const switches = ends.filter(end => overview.switches.some(item => item.name === end.name));
  const rows = portFigures.map(([name, write]) => html('tr', {},
    html('td', {}, name),
    switches.map(end => html('td', {class: 'number'}, end.sample && write(end.sample) || '–'))));
  return [
    back(),
    html('h2', {}, 'Link', html('small', {}, [link.state, link.metres && `${link.metres} m`].filter(Boolean).join(' · '))),
    html('p', {class: 'place'}, open(link.device), ` ${link.port} – `, open(link.peer), ` ${link['peer-port']}`),
    switches.map(end => !end.sample && warning(`${end.name} gave no figures for ${end.port}.`)),
    causesAt(overview, (name, port) => name === link.device && port === link.port),
    html('div', {class: 'ends'}, table(['', ...switches.map(end => end.name)], rows)),
  ];
}

export const problemPanel = text => [back(), warning(text)];
