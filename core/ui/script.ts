/**
 * Pages work without it. It replaces only those parts of a live page that the server gives otherwise than before, so a
 * form keeps its text and its focus for as long as it applies. It also keeps a double click from starting two runs.
 */
export const SCRIPT = `
addEventListener('submit', (event) => {
  if (event.target.method !== 'post') return;
  if (event.target.ariaBusy) event.preventDefault();
  event.target.ariaBusy = 'true';
});
addEventListener('pageshow', () => {
  for (const form of document.forms) form.ariaBusy = null;
});
addEventListener('DOMContentLoaded', async () => {
  const partsOf = (page) => [...page.querySelectorAll('main > [id]')];
  const given = new Map(partsOf(document).map((part) => [part.id, part.innerHTML]));
  const stale = document.getElementById('stale');
  for (let page = document; page.querySelector('main[data-live]'); ) {
    await new Promise((resolve) => setTimeout(resolve, 1500));
    try {
      const answer = await fetch(location.href, { signal: AbortSignal.timeout(15000) });
      if (!answer.ok) throw new Error(answer.statusText);
      page = new DOMParser().parseFromString(await answer.text(), 'text/html');
    } catch {
      stale.textContent ||= 'Not updated since ' + new Date().toLocaleTimeString() + '. Reload the page to see why.';
      continue;
    }
    stale.textContent = '';
    for (const part of partsOf(page).filter(({ id, innerHTML }) => given.get(id) !== innerHTML)) {
      given.set(part.id, part.innerHTML);
      document.getElementById(part.id).replaceChildren(...part.childNodes);
    }
  }
});
`;
