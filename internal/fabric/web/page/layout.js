// Where everything goes: a band for each tier, a box in it for each pod and rail, and a cell for each switch.

const margin = 20;
const groupGap = 10;
const padding = 8;
const heading = 24;
const tierHeading = 22;
const cardHeight = 44;
const cardGap = 14;
const leastCardWidth = 70;
const leastGroupWidth = 104;
const nicPitch = 20;
const nicDrop = 26;
const calloutRoom = 48;

const tierNames = ['Servers', 'Leaves', 'Spines', 'Super-spines'];
const inOrder = new Intl.Collator('en', {numeric: true}).compare;

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return groups;
}

// cards puts a tier in one row, with room for names. It returns nothing if they do not fit.
function cards(groups, width) {
  const total = groups.reduce((sum, group) => sum + group.members.length, 0);
  const pitch = Math.min(240, (width - groups.length * padding - (groups.length - 1) * groupGap) / total);
  if (pitch - cardGap < leastCardWidth) return undefined;
  const w = Math.min(136, pitch - cardGap);
  let x = (width - total * pitch - groups.length * padding - (groups.length - 1) * groupGap) / 2;
  const top = groups.some(group => group.name) ? heading : padding;
  const boxes = groups.map(({name, members}) => {
    const box = {name, x, y: 0, w: members.length * pitch + padding, h: top + cardHeight + padding};
    box.cells = members.map((item, i) => ({item, x: x + padding / 2 + i * pitch + (pitch - w) / 2, y: top, w, h: cardHeight, card: true}));
    x += box.w + groupGap;
    return box;
  });
  return {boxes, height: boxes[0].h};
}

// grid packs a tier into squares, which are as large as the height allows.
function grid(groups, width, height) {
  const fitting = Math.max(1, Math.floor((width + groupGap) / (leastGroupWidth + groupGap)));
  const rows = Math.ceil(groups.length / fitting);
  const across = Math.ceil(groups.length / rows);
  const w = (width + groupGap) / across - groupGap;
  const largest = Math.max(...groups.map(group => group.members.length));
  const top = groups.some(group => group.name) ? heading : padding;
  const columnsAt = pitch => Math.min(largest, Math.max(1, Math.floor((w - padding) / pitch)));
  const heightAt = pitch => top + Math.ceil(largest / columnsAt(pitch)) * pitch + padding / 2;
  let pitch = 34;
  while (pitch > 11 && rows * (heightAt(pitch) + groupGap) > height) pitch--;
  const [columns, h, side] = [columnsAt(pitch), heightAt(pitch), pitch - Math.ceil(pitch / 8)];
  const step = largest > columns ? pitch : (w - padding) / columns;
  const boxes = groups.map(({name, members}, n) => {
    const box = {name, x: n % across * (w + groupGap), y: Math.floor(n / across) * (h + groupGap), w, h};
    const left = box.x + (w - columns * step + step - side) / 2;
    box.cells = members.map((item, i) => ({item, x: left + i % columns * step, y: box.y + top + Math.floor(i / columns) * pitch, w: side, h: side}));
    return box;
  });
  return {boxes, height: rows * (h + groupGap) - groupGap};
}

function arrangeTiers(switches, width, height) {
  const tiers = [...groupBy(switches, item => item.tier)].sort(([a], [b]) => b - a);
  return tiers.map(([tier, items]) => {
    const groups = [...groupBy(items, item => item.group ?? '')].sort(([a], [b]) => inOrder(a, b));
    const named = groups.map(([name, members]) => ({name, members: members.sort((a, b) => inOrder(a.name, b.name))}));
    const share = Math.max(0.2, items.length / switches.length) * (height - tiers.length * 60);
    return {name: tierNames[tier], ...cards(named, width) ?? grid(named, width, share)};
  });
}

const nicColumns = cell => Math.floor(cell.w / nicPitch);

function hangNICs(cell, links) {
  const columns = Math.ceil(links.length / Math.ceil(links.length / nicColumns(cell)));
  const left = cell.x + (cell.w - columns * nicPitch + 6) / 2;
  return links.map((link, i) => ({
    item: link, leaf: cell, floor: cell.floor, w: nicPitch - 6, h: nicPitch - 6,
    x: left + i % columns * nicPitch, y: cell.y + cell.h + nicDrop + Math.floor(i / columns) * nicPitch,
  }));
}

// layOut returns the tiers, each switch's cell by name, and a square for each server's NIC if the leaves are cards.
export function layOut(overview, width, height) {
  const tiers = arrangeTiers(overview.switches, width - 2 * margin, height - calloutRoom);
  const boxes = tiers.flatMap(tier => tier.boxes);
  const cells = new Map(boxes.flatMap(box => box.cells).map(cell => [cell.item.name, cell]));
  const hung = overview.links.filter(link => overview.links.length === overview.cables && !cells.has(link.peer) && cells.get(link.device)?.card);
  const byLeaf = [...groupBy(hung, link => cells.get(link.device))];
  const nicRows = Math.max(0, ...byLeaf.map(([cell, links]) => Math.ceil(links.length / nicColumns(cell))));
  const nicHeight = nicRows && nicDrop + nicRows * nicPitch;

  const needed = tiers.reduce((sum, tier) => sum + tierHeading + tier.height, nicHeight + calloutRoom + margin);
  const gap = Math.max(36, Math.min(340, (height - needed - margin) / Math.max(1, tiers.length - 1)));
  const total = needed + gap * (tiers.length - 1);
  let y = Math.max(margin / 2, (height - total) / 2);
  for (const tier of tiers) {
    tier.y = y + tierHeading - 8;
    for (const shape of tier.boxes.flatMap(box => [box, ...box.cells])) {
      shape.x += margin;
      shape.y += y + tierHeading;
    }
    y += tierHeading + tier.height + gap;
  }
  for (const box of tiers.at(-1)?.boxes ?? []) box.h += nicHeight;
  for (const box of boxes) box.cells.forEach(cell => Object.assign(cell, {floor: box.y + box.h}));
  const nics = byLeaf.flatMap(([cell, links]) => hangNICs(cell, links));
  return {tiers, cells, nics, width, height: Math.max(height, total)};
}
