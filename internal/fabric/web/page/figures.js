// How figures are written and coloured. One that is absent never looks like zero.

const absent = '–';
const compact = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3});

export function percent(share) {
  if (share === undefined) return absent;
  return share > 0 && share < 0.01 ? '<1%' : `${Math.round(100 * share)}%`;
}

export function perSecond(rate) {
  if (rate === undefined) return absent;
  return rate === 0 ? '0' : `${compact.format(rate)}/s`;
}

export const bytes = size => size === undefined ? absent : `${Math.round(size / 1000).toLocaleString('en')} kB`;

export const count = (n, one, many = one + 's') => `${n.toLocaleString('en')} ${n === 1 ? one : many}`;

const calm = [44, 60, 84];

// A measure's level places a value between its first colour and its last.
export const measures = {
  load: {
    title: 'Load', write: percent, ends: ['0', '100% of the speed'],
    level: share => share,
    colours: [calm, [38, 116, 150], [56, 190, 170], [226, 240, 130]],
  },
  pauses: {
    title: 'Pauses', write: percent, ends: ['0', '100% of the time'],
    level: Math.sqrt,
    colours: [calm, [112, 84, 160], [214, 110, 130], [255, 176, 84]],
  },
  errors: {
    title: 'Errors', write: perSecond, ends: ['0', '10K/s damaged or dropped'],
    level: rate => rate > 0 ? 0.25 + 0.75 * Math.log10(1 + rate) / 4 : 0,
    colours: [calm, [130, 76, 170], [220, 84, 190], [255, 170, 220]],
  },
};

export function levelOf(measure, item) {
  return item[measure] === undefined ? undefined : Math.min(1, measures[measure].level(item[measure]));
}

export function colourAt(measure, level) {
  const {colours} = measures[measure];
  const position = level * (colours.length - 1);
  const below = Math.min(Math.floor(position), colours.length - 2);
  const parts = colours[below].map((part, i) => Math.round(part + (colours[below + 1][i] - part) * (position - below)));
  return `rgb(${parts})`;
}

export const isDown = link => link.state === 'down' || link.state === 'shut';

export function inWords(item) {
  return `load ${percent(item.load)}, pauses ${percent(item.pauses)}, errors ${perSecond(item.errors)}`;
}
