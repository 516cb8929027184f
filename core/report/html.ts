import { plain } from '../text.js';
import type { Block, Cell, Document } from './document.js';
import type { Timeline } from './timeline.js';

/** Markup. Anything else that goes into a template is escaped, so none can be forgotten. */
export class Html {
  constructor(readonly source: string) {}
}
type Content = Html | string | number | false | undefined | Content[];

function sourceOf(content: Content): string {
  if (content instanceof Html) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join('');
  return content === false || content === undefined
    ? ''
    : plain(String(content)).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

export const markup = (literals: TemplateStringsArray, ...contents: Content[]) =>
  new Html(literals.map((literal, index) => literal + sourceOf(contents[index])).join(''));

export const STYLE = new Html(`
body { font: 14px/1.45 system-ui, sans-serif; color: #1b1f24; background: #fff; max-width: 1000px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.7em; margin: 0; overflow-wrap: anywhere }
h2 { font-size: 1.15em; margin: 1.8em 0 .5em; break-after: avoid }
.verdict { font-weight: 600; padding: .6em .9em; border-left: 5px solid #9a6700; background: #fff8e1; overflow-wrap: anywhere }
.verdict.succeeded { border-color: #1a7f37; background: #eaf7ed }
.verdict.failed, .verdict.blocked, .verdict.refused, .verdict.aborted { border-color: #c62828; background: #fdecec }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .35em .9em .35em 0; border-top: 1px solid #d8dee4 }
th, .word { white-space: nowrap }
td, li { overflow-wrap: anywhere }
tr { break-inside: avoid }
.facts th { width: 9em }
.facts div + div, .findings div + div, figcaption { color: #57606a }
.word.failed { color: #c62828; font-weight: 600 }
.word.warning { color: #9a6700; font-weight: 600 }
.word.done { color: #1a7f37 }
ul { padding-left: 1.2em; margin: 0 }
figure { margin: 0 }
svg { width: 100%; font-size: 12px }
svg line { stroke: #d8dee4 }
svg .bar { fill: #2f6fb3; stroke: #fff }
svg .bar.failed { fill: #c62828 }
svg .bar.skipped { fill: #6e7781 }
svg .outage { fill: #fdecec }
svg .inside { fill: #fff; text-anchor: middle }
* { print-color-adjust: exact }
@media screen and (max-width: 640px) {
  table, tbody, tr, th, td { display: block }
  thead, td:empty { display: none }
  tr { padding: .5em 0; border-top: 1px solid #d8dee4 }
  th, td { padding: 0; border: 0 }
  th, .word { white-space: normal }
  thead + tbody td { position: relative; padding-left: 6.5em }
  thead + tbody td::before { content: attr(data-label); position: absolute; left: 0; color: #57606a; font-weight: 400 }
}
`);

const TONES = Object.entries({
  done: /^(done|serving|yes|passed .* ago)$/,
  failed: /^(failed|error|down|no|failed .* ago)$/,
  warning: /^(warning|degraded|unknown|never|.* \(stale\))$/,
});

/** On a phone a row becomes a list, in which `label` stands for the column's head. */
function cell(content: Cell, label = ''): Html {
  const td = (style: string, inside: Content) => markup`<td class="${style}" data-label="${label}">${inside}</td>`;
  if (Array.isArray(content))
    return td(
      '',
      content.map((line) => markup`<div>${line}</div>`),
    );
  if (typeof content !== 'string') return td('word', markup`<a href="${content.href}">${content.text}</a>`);
  // Short cells must not be broken up for the sake of long ones.
  return td(content.length > 24 ? '' : `word ${TONES.find(([, words]) => words.test(content))?.[0] ?? ''}`, content);
}

const [LEFT, WIDTH, LANE, CHARACTER] = [150, 840, 28, 7];

function picture({ lanes, legend, ticks, outage, isSqueezed }: Timeline): Html {
  const x = (place: number) => Math.round((LEFT + place * WIDTH) * 10) / 10;
  const bottom = lanes.length * LANE + 20;
  const rows = lanes.map(({ name, bars }, index) => {
    const y = 20 + index * LANE;
    // Failed bars are drawn last, since a short one would be hidden by the next bar.
    const failedLast = bars.toSorted((a, b) => Number(a.state === 'failed') - Number(b.state === 'failed'));
    const shapes = failedLast.map(({ label, number, state, from, to, took }) => {
      const width = Math.max(x(to) - x(from), 3);
      const inside = [`${number} ${label}`, String(number)].find(({ length }) => length * CHARACTER + 2 <= width);
      return markup`<g><title>${label}: ${state}, ${took}</title><rect class="bar ${state}" x="${x(from)}" y="${y}" width="${width}" height="22" rx="2"/><text class="inside" x="${x(from) + width / 2}" y="${y + 15}">${inside}</text></g>`;
    });
    return markup`<text y="${y + 15}"><title>${name}</title>${name.length > 20 ? `${name.slice(0, 19)}…` : name}</text>${shapes}`;
  });
  const band =
    outage &&
    markup`<rect class="outage" x="${x(outage.from)}" width="${x(outage.to) - x(outage.from)}" height="${bottom}"/><text x="${x(outage.from) + 4}" y="13">outage</text>`;
  const axis = ticks.map(
    ({ at, label }) =>
      markup`<line x1="${x(at)}" x2="${x(at)}" y1="18" y2="${bottom + 4}"/><text x="${x(at)}" y="${bottom + 17}" text-anchor="${at > 0.95 ? 'end' : 'middle'}">${label}</text>`,
  );
  const caption = legend.map((name, index) => `${index + 1}\u00a0${name}`).join(', ');
  return markup`<figure><svg viewBox="0 0 1000 ${bottom + 22}" role="img" aria-label="The steps on each node, over time">${band}${axis}${rows}</svg><figcaption>${caption}.${isSqueezed && ' Long waits are drawn shorter.'}</figcaption></figure>`;
}

export function show(block: Block): Html {
  if ('timeline' in block) return picture(block.timeline);
  if ('items' in block) return markup`<ul>${block.items.map((item) => markup`<li>${item}</li>`)}</ul>`;
  if ('facts' in block)
    return markup`<table class="facts">${block.facts.map(([name, value]) => markup`<tr><th>${name}</th>${cell(value)}</tr>`)}</table>`;
  const head = block.head.map((name) => markup`<th>${name}</th>`);
  return markup`<table class="${block.head.includes('Finding') && 'findings'}"><thead><tr>${head}</tr></thead>${block.rows.map((row) => markup`<tr>${block.head.map((name, column) => cell(row[column] ?? '', name))}</tr>\n`)}</table>`;
}

/** One page that loads nothing and runs nothing. */
export const toHtml = ({ title, state, verdict, sections }: Document) =>
  markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<title>${title}</title>
<style>${STYLE}</style>
<h1>${title}</h1>
<p class="verdict ${state}">${verdict}</p>
${sections.map(({ heading, block }) => markup`<h2>${heading}</h2>\n${show(block)}\n`)}</html>
`.source;
