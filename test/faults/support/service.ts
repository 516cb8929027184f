// The worker and Temporal of one operator, as processes that can be killed.
import type { ChildProcess } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { Connection } from '@temporalio/client';
import { waitFor } from '../../../dist/lab/index.js';
import { freePort } from '../../../dist/lab/network.js';
import { spawnTied } from '../../../dist/lab/processes.js';
import { isAlive } from '../../../dist/worker/processes.js';
import { temporalProgram } from '../../../dist/worker/temporal-program.js';
import { BIN, Operator } from '../../support/operator.js';

export type Part = 'worker' | 'temporal';

export interface Service {
  operator: Operator;
  /** With SIGKILL. Throws if it was not running. */
  kill(part: Part): Promise<void>;
  revive(part: Part): Promise<void>;
  stop(): Promise<void>;
}

export function embeddedService(operator = new Operator()): Service {
  return {
    operator,
    async kill(part) {
      const { service, temporal } = operator.service();
      const target = part === 'worker' ? service : temporal;
      if (!isAlive(target)) throw new Error(`The embedded ${part} was not running`);
      process.kill(target.pid, 'SIGKILL');
      await waitFor('the service to end', () => !isAlive(target) && !isAlive(service), { everyMs: 20 });
    },
    async revive() {
      // Any command brings both back.
      const { code, text } = await operator.cli('runs');
      if (code !== 0) throw new Error(text);
    },
    stop: () => operator.stop(),
  };
}

export async function separateService(): Promise<Service> {
  // Below the range that the kernel hands out, so the port is still free after a kill.
  const port = await waitFor('a free port', () => freePort('127.0.0.1', randomInt(20_000, 30_000)));
  const address = `127.0.0.1:${port}`;
  const operator = new Operator({ TEMPORAL_ADDRESS: address });
  const program = await temporalProgram(console.log);
  const running: Partial<Record<Part, ChildProcess>> = {};

  const start = {
    async temporal() {
      const args = [
        ...['server', 'start-dev', '--headless', '--ip=127.0.0.1', `--port=${port}`],
        ...[
          `--db-filename=${operator.dir}/temporal.db`,
          '--dynamic-config-value=frontend.enableServerVersionCheck=false',
        ],
      ];
      running.temporal = spawnTied(program, args, {
        env: { HOME: operator.dir, PATH: process.env.PATH },
        stdio: 'ignore',
      });
      await waitFor('Temporal', async () => {
        const connection = Connection.lazy({ address, interceptors: [] });
        return connection.workflowService.describeNamespace({ namespace: 'default' }).finally(() => connection.close());
      });
    },
    async worker() {
      running.worker = spawnTied(process.execPath, [BIN, 'worker'], { env: operator.env, stdio: 'ignore' });
      await once(running.worker, 'spawn');
    },
  };
  async function kill(part: Part) {
    if (!running[part]?.kill('SIGKILL')) throw new Error(`The ${part} was not running`);
    await once(running[part], 'exit');
  }

  await start.temporal();
  await start.worker();
  return {
    operator,
    kill,
    revive: (part) => start[part](),
    async stop() {
      await Promise.allSettled([kill('worker'), kill('temporal')]);
      await operator.stop();
    },
  };
}
