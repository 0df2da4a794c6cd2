// Draws the switches and links, and over them the causes and what is selected.

import {addressOf, replace, svg} from './dom.js';
import {colourAt, inWords, isDown, levelOf, measures} from './figures.js';
import {layOut} from './layout.js';

const maxCallouts = 5;
const letterWidth = 7;

const keyOf = (device, port) => JSON.stringify([device, port]);
const centre = cell => ({x: cell.x + cell.w / 2, y: cell.y + cell.h / 2});
const asLink = place => ({...place, device: place.switch});

function rectangle({x, y, w, h}, attributes, grow = 0) {
  return svg('rect', {x: x - grow, y: y - grow, width: w + 2 * grow, height: h + 2 * grow, rx: Math.min(7, h / 5) + grow / 2, ...attributes});
}

function shorten(text, width) {
  const letters = Math.floor(width / letterWidth);
  return text.length <= letters ? text : '…' + text.slice(1 - letters); // names differ at their ends
}

function hatching() {
  return svg('pattern', {id: 'hatch', width: 6, height: 6, patternUnits: 'userSpaceOnUse', patternTransform: 'rotate(45)'},
    svg('rect', {width: 6, height: 6, fill: '#161d2a'}), svg('rect', {width: 2, height: 6, fill: '#566175'}));
}

class Drawing {
  constructor(overview, measure, layout) {
    Object.assign(this, {overview, measure}, layout);
    this.nicAt = new Map(this.nics.map(nic => [keyOf(nic.item.device, nic.item.port), nic]));
    this.sockets = this.spreadCables();
  }

  // spreadCables gives each cable a place of its own on the edge of a card, so that parallel ones can be told apart.
  spreadCables() {
    const edges = new Map();
    for (const link of this.overview.links.filter(link => this.joinsSwitches(link))) {
      for (const [device, port, peer] of [[link.device, link.port, link.peer], [link.peer, link['peer-port'], link.device]]) {
        const edge = keyOf(device, device === link.device);
        if (!edges.has(edge)) edges.set(edge, []);
        edges.get(edge).push({key: keyOf(device, port), towards: this.cells.get(peer).x});
      }
    }
    const sockets = new Map();
    for (const ends of edges.values()) {
      ends.sort((a, b) => a.towards - b.towards);
      ends.forEach((end, i) => sockets.set(end.key, 0.1 + 0.8 * (i + 0.5) / ends.length));
    }
    return sockets;
  }

  joinsSwitches(link) {
    return this.cells.has(link.device) && this.cells.has(link.peer);
  }

  socket(device, port, peer) {
    const cell = this.cells.get(device);
    if (!cell.card) return centre(cell);
    const x = cell.x + cell.w * (this.sockets.get(keyOf(device, port)) ?? 0.5);
    return {x, y: this.cells.get(peer).y > cell.y ? cell.y + cell.h : cell.y};
  }

  curve(link, attributes) {
    const from = this.socket(link.device, link.port, link.peer);
    const to = this.socket(link.peer, link['peer-port'], link.device);
    const bend = (to.y - from.y) * 0.4;
    return svg('path', {d: `M${from.x} ${from.y}C${from.x} ${from.y + bend} ${to.x} ${to.y - bend} ${to.x} ${to.y}`, ...attributes});
  }

  nicOf(link) {
    return this.nicAt.get(keyOf(link.device, link.port)) ?? this.nicAt.get(keyOf(link.peer, link['peer-port']));
  }

  fill(item) {
    const level = levelOf(this.measure, item);
    return level === undefined ? 'url(#hatch)' : colourAt(this.measure, level);
  }

  frames() {
    return this.tiers.flatMap(tier => tier.boxes.map(box => rectangle(box, {class: 'group'})));
  }

  headings() {
    return this.tiers.map(tier => [
      svg('text', {class: 'tier', x: tier.boxes[0].x, y: tier.y}, tier.name),
      tier.boxes.map(box => svg('text', {class: 'group-name', x: box.x + 8, y: box.y + 15}, shorten(box.name, 1.2 * box.w))),
    ]);
  }

  // cables draws the worst last, so that they lie on top.
  cables(links) {
    const rank = link => isDown(link) ? 2 : levelOf(this.measure, link) ?? 0;
    return links.filter(link => this.joinsSwitches(link)).sort((a, b) => rank(a) - rank(b)).map(link => {
      const level = levelOf(this.measure, link);
      let look = {class: 'wire unknown'};
      if (isDown(link)) {
        look = {class: 'wire down'};
      } else if (level !== undefined) {
        look = {class: 'wire', stroke: colourAt(this.measure, level), 'stroke-width': 1.2 + 1.3 * level};
      }
      return this.opener(link, 'link', this.curve(link, {class: 'reach'}), this.curve(link, look));
    });
  }

  opener(link, kind, ...shapes) {
    const title = `${link.device} ${link.port} – ${link.peer} ${link['peer-port']}\n${link.state}, ${inWords(link)}`;
    return svg('a', {class: kind, href: addressOf(link.device, link.port), tabindex: -1}, svg('title', {}, title), shapes);
  }

  servers() {
    const leaves = new Map(this.nics.toReversed().map(nic => [nic.leaf, nic.y]));
    return [
      [...leaves].map(([leaf, y]) => svg('path', {class: 'stem', d: `M${centre(leaf).x} ${leaf.y + leaf.h}V${y - 6}M${leaf.x + 8} ${y - 6}h${leaf.w - 16}`})),
      this.nics.map(nic => this.opener(nic.item, 'nic', rectangle(nic, isDown(nic.item) ? {class: 'down'} : {fill: this.fill(nic.item)}))),
    ];
  }

  switches() {
    return [...this.cells.values()].map(cell => {
      const {item} = cell;
      const kind = `switch${item.unseen ? ' unseen' : ''}${levelOf(this.measure, item) > 0.5 ? ' bright' : ''}`;
      const title = `${item.name}\n${item.unseen ? 'unseen: ' + item.unseen : inWords(item)}`;
      return svg('a', {class: kind, href: addressOf(item.name), tabindex: cell.card ? 0 : -1},
        svg('title', {}, title),
        rectangle(cell, {fill: this.fill(item)}),
        cell.card && this.caption(cell),
        item.alarms && svg('circle', {class: 'alarm', cx: cell.x + cell.w - 2, cy: cell.y + 2, r: cell.card ? 4.5 : 2.5}));
    });
  }

  caption(cell) {
    const {item} = cell;
    const {x, y} = centre(cell);
    return [
      svg('text', {class: 'name', x, y: y - 3}, shorten(item.name, cell.w - 4)),
      svg('text', {class: 'figure', x, y: y + 13}, item.unseen ? 'unseen' : measures[this.measure].write(item[this.measure])),
    ];
  }

  // trace marks a link: its cable if both ends are switches, and else its NIC.
  trace(link, kind) {
    if (this.joinsSwitches(link)) return this.curve(link, {class: `trace ${kind}`});
    return this.ring(this.nicOf(link), `trace ${kind}`);
  }

  ring(cell, kind) {
    return cell && rectangle(cell, {class: `ring ${kind}`}, cell.card ? 4 : 2);
  }

  // causes returns what goes under the switches, and what goes over them.
  causes() {
    const {causes} = this.overview;
    const roots = new Set(causes.map(cause => cause.switch));
    const victims = causes.flatMap(cause => cause.victims ?? []).map(asLink);
    const paused = new Set(victims.map(victim => victim.device).filter(name => !roots.has(name)));
    const taken = [];
    return {
      under: [victims.map(victim => this.trace(victim, 'victim')), causes.map(cause => this.trace(asLink(cause), 'cause'))],
      over: [
        [...paused].map(name => this.ring(this.cells.get(name), 'victim')),
        [...roots].map(name => this.ring(this.cells.get(name), 'cause')),
        causes.slice(0, maxCallouts).map((cause, i) => this.callout(cause, i, taken)).reverse(),
      ],
    };
  }

  // callout names a cause below its switch's group, where it hides no switch.
  callout(cause, index, taken) {
    const cell = this.nicOf(asLink(cause)) ?? this.cells.get(cause.switch);
    if (!cell) return undefined;
    const where = cause.peer && !this.cells.has(cause.peer) ? `${cause.peer} ${cause['peer-port']}` : `${cause.switch} ${cause.port}`;
    const text = `${index + 1}  ${cause.code} · ${shorten(where, 300)}`;
    const w = text.length * 6.6 + 20;
    const {x} = centre(cell);
    const box = {x: Math.max(6, Math.min(this.width - w - 6, x - w / 2)), y: cell.floor + 10, w, h: 24};
    const overlaps = other => box.x < other.x + other.w && other.x < box.x + w && Math.abs(other.y - box.y) < 28;
    while (taken.some(overlaps)) box.y += 28;
    taken.push(box);
    this.height = Math.max(this.height, box.y + box.h + 4);
    return svg('a', {class: 'callout', href: addressOf(cause.switch, cause.port)},
      svg('path', {d: `M${x} ${cell.y + cell.h + 2}V${box.y}`}),
      rectangle(box, {rx: 12}),
      svg('text', {x: box.x + w / 2, y: box.y + 16}, text));
  }

  selection({device, link}) {
    if (!device) return {};
    const links = link ? [link] : device.links;
    const isServer = !this.cells.has(device.name);
    const names = link || isServer ? links.flatMap(each => [each.device, each.peer]) : [device.name];
    return {
      under: this.cables(links),
      over: [
        [...new Set(names)].map(name => this.ring(this.cells.get(name), 'selected')),
        (link || isServer) && links.map(each => this.trace(each, 'selected')),
      ],
    };
  }
}

// drawMap fills the element. The selection has the open device's details, and the open link.
export function drawMap(element, overview, measure, selection) {
  const frame = element.parentElement;
  const drawing = new Drawing(overview, measure, layOut(overview, Math.max(480, frame.clientWidth), frame.clientHeight));
  const causes = drawing.causes();
  const selected = drawing.selection(selection);
  const wires = [
    svg('g', {class: selection.device ? 'faint' : ''}, drawing.cables(overview.links)),
    selected.under,
    causes.under,
  ];
  replace(element, svg('defs', {}, hatching()), drawing.frames(), wires, drawing.headings(), drawing.servers(), drawing.switches(), causes.over, selected.over);
  element.setAttribute('width', drawing.width);
  element.setAttribute('height', drawing.height);
}
