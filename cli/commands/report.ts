import { hasCode } from '../../core/expected-errors.js';
import { Fault, UsageFault } from '../../core/finding.js';
import { documentOf } from '../../core/report/document.js';
import { toHtml } from '../../core/report/html.js';
import { toMarkdown } from '../../core/report/markdown.js';
import type { Report } from '../../core/report/report.js';
import { suggest } from '../../core/text.js';
import { noRun, reportOn } from '../../client/history.js';
import { saveAs, type Output } from '../output.js';
import { withRuns } from '../../client/runs.js';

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

  const made = await withRuns(output.note, [], async (runs) => {
    const chosen = await runs.choose(id, options.cluster);
    const found = await reportOn(chosen, runs);
    if (found) return found;
    throw noRun(chosen, '"requorum runs --all" lists them.');
  }).catch(async (thrown: unknown) => {
    // Where a worker's files are at hand, it needs no Temporal, and no state folder that it can write to.
    const archived = id && (thrown instanceof Fault || hasCode(thrown)) && (await reportOn(id));
    if (archived) return archived;
    throw thrown;
  });
  if (!options.output) return void process.stdout.write(render(made));
  await saveAs(options.output, render(made));
  output.result(made, `Wrote ${options.output}.`);
}
