// The search box. The server does the searching, since the page never gets the list of servers.

import {addressOf, byId, html, replace} from './dom.js';

export function startSearch(ask) {
  const [input, list] = [byId('search'), byId('matches')];
  const find = () => ask('search', {text: input.value});
  const say = text => replace(list, html('span', {class: 'note'}, text));
  const close = () => {
    input.value = '';
    replace(list);
  };

  // show returns the matches, unless the text has changed while they were sought.
  async function show() {
    const text = input.value;
    const matches = await find().catch(() => undefined);
    if (text !== input.value) return [];
    replace(list, matches?.map(match => html('a', {href: addressOf(match.name)}, match.name, html('small', {}, match.role))));
    if (!matches) say('The search failed.');
    if (matches?.length === 0 && text.trim()) say('The plan has no such name.');
    return matches ?? [];
  }

  input.addEventListener('input', show);
  list.addEventListener('click', () => setTimeout(close));
  input.addEventListener('keydown', async event => {
    if (event.key === 'Escape') close();
    if (event.key !== 'Enter') return;
    const [best] = await show();
    if (!best) return;
    location.hash = addressOf(best.name);
    close();
  });
}
