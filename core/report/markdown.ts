import { plain } from '../text.js';
import type { Block, Cell, Document } from './document.js';
import type { Timeline } from './timeline.js';

/** Nothing is left that Markdown would make into a tag, a link, a cell or emphasis. */
const text = (raw: string) => plain(raw).replace(/[\\`*_[\]<>|~&$@]|:(?=\/\/)|(?<=www)\./gi, '\\$&');

const cell = (content: Cell) =>
  [content]
    .flat()
    .map((line) => text(typeof line === 'string' ? line : line.text))
    .join('<br>');
const row = (cells: Cell[]) => `| ${cells.map(cell).join(' | ')} |`;
const table = (head: string[], rows: Cell[][]) => [row(head), `|${' --- |'.repeat(head.length)}`, ...rows.map(row)];

const WIDTH = 72;

/** The picture is an indented code block, since a node's name could close one in backticks. */
function picture({ lanes, legend, ticks, outage, isSqueezed }: Timeline): string[] {
  const column = (place: number) => Math.min(Math.round(place * WIDTH), WIDTH - 1);
  const draw = (marks: [at: number, text: string][]) => marks.reduce((line, [at, mark]) => line.padEnd(at) + mark, '');
  const stretch = (from: number, to: number, head: string, fill: string): [number, string] => [
    column(from),
    head.padEnd(column(to) - column(from), fill),
  ];
  const rows = [
    ...lanes.map(({ name, bars }) => [
      name,
      draw(bars.map(({ from, to, number, state }) => stretch(from, to, `|${number}`, state === 'failed' ? 'x' : '='))),
    ]),
    ...(outage ? [['outage', draw([stretch(outage.from, outage.to, '', '~')])]] : []),
    ['', draw(ticks.map(({ at, label }) => [column(at), label]))],
  ];
  const width = Math.max(...rows.map(([name = '']) => name.length));
  return [
    ...rows.map(([name = '', line]) => `    ${plain(name).padEnd(width)}  ${line}`),
    '',
    text(
      `Steps: ${legend.map((name, index) => `${index + 1} ${name}`).join(', ')}.${isSqueezed ? ' Long waits are drawn shorter.' : ''}`,
    ),
  ];
}

function lines(block: Block): string[] {
  if ('facts' in block) return table(['', ''], block.facts);
  if ('head' in block) return table(block.head, block.rows);
  return 'items' in block
    ? block.items.map((item) => `- ${text(plain(item).trim()).replace(/^[#+=-]|(?<=^\d+)[.)]/, '\\$&')}`)
    : picture(block.timeline);
}

export const toMarkdown = ({ title, verdict, sections }: Document) =>
  [
    `# ${text(title)}`,
    '',
    `**${text(plain(verdict).trim())}**`,
    ...sections.flatMap(({ heading, block }) => ['', `## ${heading}`, '', ...lines(block)]),
    '',
  ].join('\n');
