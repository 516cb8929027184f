import { UsageFault } from '../../core/finding.js';
import { documentOf } from '../../core/report/document.js';
import { toHtml } from '../../core/report/html.js';
import { toMarkdown } from '../../core/report/markdown.js';
import { earlierRuns, type RunRecord } from '../../core/report/record.js';
import { reportOf, type Report } from '../../core/report/report.js';
import { suggest } from '../../core/text.js';
import { askArchive } from '../../client/archive.js';
import { saveAs, type Output } from '../output.js';
import { withRuns, type Runs } from '../../client/runs.js';

export interface ReportOptions {
  cluster?: string;
  format?: string;
  output?: string;
}

const FORMATS: Record<string, (report: Report) => string> = {
  markdown: (report) => toMarkdown(documentOf(report, new Date().toISOString())),
  html: (report) => toHtml(documentOf(report, new Date().toISOString())),
  json: (report) => `${JSON.stringify(report, null, 2)}\n`,
};

export async function report(output: Output, id: string | undefined, options: ReportOptions): Promise<void> {
  const byEnding = /\.(html|json)$/.exec(options.output?.replace(/\.htm$/, '.html') ?? '')?.[1];
  const format =
    options.format?.replace(/^md$/, 'markdown') ?? byEnding ?? (output.json && !options.output ? 'json' : 'markdown');
  const render = Object.hasOwn(FORMATS, format) && FORMATS[format];
  if (!render) throw UsageFault.of('usage', `there is no format "${format}"`, suggest(format, Object.keys(FORMATS)));
  if (output.json && format !== 'json' && !options.output)
    throw UsageFault.of('usage', `--json and --format ${format} both want standard output`, 'Add --output FILE.');

  const made = await withRuns(output.note, [], async (runs) =>
    fromTemporal(runs, await runs.choose(id, options.cluster)),
  ).catch(
    // Where a worker's files are at hand, no Temporal is needed.
    async (thrown: unknown) => (id && (await fromArchive(undefined, id))) || Promise.reject(thrown as Error),
  );
  if (!options.output) return void process.stdout.write(render(made));
  await saveAs(options.output, render(made));
  output.result(made, () => output.say(`Wrote ${options.output}.`));
}

async function fromTemporal(runs: Runs, id: string): Promise<Report> {
  try {
    return await withEarlier(runs, await runs.record(id));
  } catch (thrown) {
    if (!(thrown instanceof UsageFault)) throw thrown;
    const archived = await fromArchive(runs, id);
    if (archived) return archived;
    throw UsageFault.of(
      'no-run',
      `there is no run ${id}, in Temporal or in the archive`,
      '"requorum runs --all" lists them.',
    );
  }
}

async function fromArchive(runs: Runs | undefined, id: string): Promise<Report | undefined> {
  const [record] = await askArchive<RunRecord>(runs?.client, { id });
  return record && withEarlier(runs, record);
}

async function withEarlier(runs: Runs | undefined, record: RunRecord): Promise<Report> {
  const { operation, messages } = record.run;
  const isResume = operation && messages[0]?.command === 'resume';
  const records = isResume ? await askArchive<RunRecord>(runs?.client, { operation }) : [];
  const others = records.map(({ run }) => run);
  return reportOf(record, earlierRuns(record.run, others));
}
