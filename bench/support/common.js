import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { startLab, waitFor } from '../../dist/lab/index.js';
import { spawnTied } from '../../dist/lab/processes.js';
import { temporalProgram } from '../../dist/worker/temporal-program.js';

export const BIN = fileURLToPath(new URL('../../bin/requorum.js', import.meta.url));

export const execute = (program, args, options) =>
  promisify(execFile)(program, args, { maxBuffer: 2 ** 28, ...options }).then(
    ({ stdout }) => stdout,
    ({ message, stdout, code }) =>
      Promise.reject(Object.assign(new Error(`${message}\n${stdout?.slice(-3000)}`), { code })),
  );

/** One machine with requorum on it, and a home of its own. */
export function machine(home, variables = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(TEMPORAL|AWS)_/.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    AWS_EC2_METADATA_DISABLED: 'true',
    REQUORUM_HOME: home,
    ...variables,
  };
  const cli = (...args) => execute(process.execPath, [BIN, ...args], { env });
  return {
    cli,
    json: async (...args) => JSON.parse(await cli(...args, '--json')),
    /** `serve` or `worker`. It ends with this process. */
    async start(...args) {
      const child = spawnTied(process.execPath, [BIN, ...args], { env, stdio: ['ignore', 'pipe', 'inherit'] });
      let isReady = false;
      child.stdout.on('data', (text) => (isReady ||= /Serving on|Working for/.test(text)));
      await waitFor('the worker', () => isReady);
      return child;
    },
  };
}

export async function withLab(options, use) {
  const lab = await startLab(options);
  return use(lab).finally(() => lab.stop());
}

/** A Temporal such as a team shares. */
export async function withTemporal(use) {
  const executable = { type: 'existing-path', path: await temporalProgram(console.error) };
  const extraArgs = ['--dynamic-config-value=frontend.enableServerVersionCheck=false'];
  const temporal = await TestWorkflowEnvironment.createLocal({
    server: { executable, extraArgs, log: { format: 'pretty', level: 'never' } },
  });
  return use(temporal).finally(() => temporal.teardown());
}

export const peakMB = (pid) =>
  Math.round((/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] * 1024) / 1e6);

export async function secondsFor(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const spread = (values, digits = 1) =>
  `${median(values).toFixed(digits)} s (${Math.min(...values).toFixed(digits)} to ${Math.max(...values).toFixed(digits)})`;

export function target(what, holds, otherwise = 'MISSED') {
  console.log(holds ? '  holds ' : `  ${otherwise}`, what);
  if (!holds) process.exitCode = 1;
}
