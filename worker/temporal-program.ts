import { chmodSync, copyFileSync, existsSync, mkdtempSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Fault, messageOf } from '../core/finding.js';
import { cachePath } from './home.js';
import { fromConda, install, onPath } from './programs.js';

/** The `temporal` program: from PATH, else from conda-forge, else through the SDK's downloader. */
export async function temporalProgram(say: (line: string) => void): Promise<string> {
  const cached = cachePath('temporal');
  const found = onPath('temporal') ?? (existsSync(cached) ? cached : undefined);
  if (found) return found;

  say(`Installing the Temporal server into ${dirname(cached)} (once only).`);
  const evidence = await install(cached, [
    async (work) => copied(`${await fromConda('temporalio-cli', work)}/temporal`, work),
    async (work) => copied(await fromSdk(work, say), work),
  ]);
  if (!evidence) return cached;
  const remedy =
    'Put the Temporal CLI ("temporal") or micromamba on PATH, or set TEMPORAL_ADDRESS to a Temporal server.';
  throw Fault.of('no-temporal', 'the Temporal server could not be installed', remedy, { evidence });
}

/** It is one static file, so it can leave its folder. */
function copied(program: string, work: string): string {
  copyFileSync(program, `${work}/program`);
  chmodSync(`${work}/program`, 0o755);
  return `${work}/program`;
}

/** The SDK downloads only as part of starting a server. That would be open to every user, so it gets no valid port. */
async function fromSdk(work: string, say: (line: string) => void): Promise<string> {
  const { TestWorkflowEnvironment } = await import('@temporalio/testing');
  say('Downloading it. An error about port -1 then shows that it has arrived.');
  const downloadDir = mkdtempSync(`${work}/sdk-`);
  const executable = { type: 'cached-download', downloadDir } as const;
  const failure = await TestWorkflowEnvironment.createLocal({ server: { executable, extraArgs: ['--port=-1'] } }).then(
    (started) => started.teardown(),
    (thrown: unknown) => thrown,
  );
  // An unfinished download has a longer name.
  const name = readdirSync(downloadDir).find((one) => one.startsWith('temporal') && !one.endsWith('.downloading'));
  if (!name) throw new Error(messageOf(failure));
  return join(downloadDir, name);
}
