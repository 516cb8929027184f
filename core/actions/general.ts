import { z } from 'zod';
import { does } from '../effects.js';
import { httpUrl } from '../fields.js';
import { serversOf, type Batch } from '../plan/plan.js';
import { secretRef } from '../secrets.js';
import { namesOf } from '../text.js';
import { action, ANY_NODE } from './action.js';

const text = z.string().regex(/^[^\0]*$/, 'must not hold a NUL character');
const value = z.union([text, z.number(), z.boolean(), z.array(text), secretRef]);

/** Encoding leaves these as they are, and a URL would then name another path. */
const segment = z.union([
  z
    .string()
    .regex(/^(?!\.{0,2}$)/, 'must not be empty, "." or ".."')
    .refine((one) => !/\p{Surrogate}/u.test(one), 'must be valid Unicode'),
  z.number(),
]);

export const approval = action({
  name: 'approval',
  summary: 'Wait for a person to approve the plan',
  gives: () => ['approval: given'],
  timeout: '1h',
  effects: ['asks-approval'],
  runsOnlyOwnScripts: true,
});

export const check = action({
  name: 'check',
  summary: 'Wait until the checks pass',
  defaultNodes: 'nobody',
  runsOn: ANY_NODE,
  timeout: '10m',
  effects: ['only-checks'],
  runsOnlyOwnScripts: true,
  rejects: ({ expect = {} }) =>
    Object.keys(expect).length ? undefined : { path: [], message: 'checks nothing', remedy: 'Add "expect".' },
  rewrite(batches, { order, expect }, operation) {
    const servers = namesOf(serversOf(operation));
    const disruptsServers = (batch: Batch) =>
      does('disrupts')(batch) && batch.nodes.some((name) => servers.includes(name));
    const isLast = !batches.some((batch) => batch.order > order && disruptsServers(batch));
    const conclusive = isLast && expect.includes('etcd: healthy');
    return batches.map((batch) => (batch.order === order ? { ...batch, conclusive } : batch));
  },
});

export const diagnose = action({
  name: 'diagnose',
  summary: 'Say what is wrong, and which runbook repairs it with the least loss',
  timeout: '15m',
  attempts: () => 2,
  effects: ['stands-alone'],
});

export const shell = action({
  name: 'shell',
  summary: 'Run a script as root',
  inputs: z.strictObject({
    run: text.min(1).describe('A POSIX shell script. It runs with `set -e`.'),
    env: z
      .record(z.string().regex(/^[A-Za-z_]\w*$/), value)
      .optional()
      .describe('Variables for the script.'),
    repeatable: z.boolean().optional().describe('Whether it may run again after it failed or was interrupted.'),
  }),
  defaultNodes: 'seed',
  runsOn: ANY_NODE,
  secrets: ({ env = {} }) => Object.values(env),
  dataAt: ([key, name, item, ...deeper]) =>
    key === 'env' && name !== undefined && typeof item !== 'string' && !deeper.length ? 'text' : undefined,
  timeout: '5m',
  effects: ['changes', 'runs-script'],
  rejects: (step) =>
    String(step.with?.run).includes('$inputs.')
      ? {
          path: ['with', 'run'],
          message: 'takes its script from an input',
          remedy: 'Pass the input through "env", and use that variable in the script.',
        }
      : undefined,
});

export const http = action({
  name: 'http',
  summary: 'Send an HTTP request from the worker',
  inputs: z.strictObject({
    url: z.union([httpUrl, secretRef]),
    path: z.array(segment).optional().describe("Segments, each of which is encoded and added to the URL's path."),
    method: z
      .enum(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'])
      .optional()
      .describe('Default: POST with a body, else GET.'),
    headers: z.record(z.string(), value).optional(),
    body: z.unknown().optional().describe('Text is sent as it is, anything else as JSON.'),
    status: z.int().min(100).max(599).optional().describe('Default: any 2xx status.'),
    repeatable: z.boolean().optional().describe('Default: true, except for POST and PATCH.'),
  }),
  effects: ['sends-request'],
  dataAt([key, ...rest]) {
    if (key === 'body') return 'json';
    return rest.length !== 1 ? undefined : key === 'path' ? 'segment' : key === 'headers' ? 'text' : undefined;
  },
  rejects: (step) =>
    typeof step.with?.path === 'string'
      ? { path: ['with', 'path'], message: 'has a path that is no list', remedy: 'Write its segments as [a, b].' }
      : undefined,
  secrets: ({ url, headers = {} }) => [url, ...Object.values(headers)],
  timeout: '1m',
  attempts: (request) => ((request.repeatable ?? !['POST', 'PATCH'].includes(httpMethod(request))) ? 5 : 1),
});

export function withPath(url: string, path: (string | number)[] = []): string {
  if (!path.length) return url;
  const target = new URL(url);
  target.pathname = [target.pathname.replace(/\/$/, ''), ...path.map(encodeURIComponent)].join('/');
  return target.href;
}

export const httpMethod = ({ method, body }: { method?: string | undefined; body?: unknown }) =>
  method ?? (body === undefined ? 'GET' : 'POST');
