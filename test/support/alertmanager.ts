import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import { freePort } from '../../dist/lab/network.js';
import { which } from '../../dist/lab/programs.js';
import { lacks } from './programs.js';

const PROGRAM = 'prometheus-alertmanager';

export const SILENCING_RUNBOOK = fileURLToPath(new URL('../../examples/restore-silenced.yaml', import.meta.url));

export const lacksAlertmanager = (what: string) => lacks(PROGRAM, what);

/** A real Alertmanager on loopback, with no peers and no receiver, for the tests of this file or `describe`. */
export function useAlertmanager() {
  const ask = async (path: string, body?: unknown) => {
    const post = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
    const answer = await fetch(`${alertmanager.url}/api/v2/${path}`, body ? post : {});
    if (!answer.ok) throw new Error(`${path}: ${answer.status} ${await answer.text()}`);
    return body ? undefined : answer.json();
  };
  const alertmanager = {
    url: '',
    ask,
    /** Of each silence that this run has made: `active` or `expired`. */
    statesOf: async (run: string) =>
      (await ask('silences')).filter(({ comment }) => comment === run).map(({ status }) => status.state),
  };
  let stop = async () => {};
  beforeAll(async () => {
    const dir = mkdtempSync(`${tmpdir()}/requorum-alertmanager-`);
    writeFileSync(`${dir}/config.yaml`, 'route: { receiver: nobody }\nreceivers: [{ name: nobody }]\n');
    const address = `127.0.0.1:${await freePort('127.0.0.1')}`;
    const flags = [`--config.file=${dir}/config.yaml`, `--storage.path=${dir}`, `--web.listen-address=${address}`];
    // Debian's build reads its templates from /usr/share, and the package may only have been unpacked.
    const inPlace = ['-rm', 'sh', '-ec', 'mount --bind "${0%/*}/../share" /usr/share; exec "$0" "$@"'];
    const args = [...inPlace, realpathSync(which(PROGRAM)!), ...flags, '--cluster.listen-address=', '--log.level=warn'];
    const child = spawn('unshare', args, { stdio: ['ignore', 'ignore', 'inherit'] });
    const ended = once(child, 'exit');
    stop = async () => {
      child.kill('SIGKILL');
      await ended;
      rmSync(dir, { recursive: true, force: true });
    };
    alertmanager.url = `http://${address}`;
    await waitFor('Alertmanager', () => ask('status'));
  });
  afterAll(() => stop());
  return alertmanager;
}
