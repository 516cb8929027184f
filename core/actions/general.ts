import { z } from 'zod';
import { secretRef } from '../secrets.js';
import { action, ANY_NODE } from './action.js';
import { httpUrl } from '../fields.js';

const text = z.string().regex(/^[^\0]*$/, 'must not hold a NUL character');
const value = z.union([text, z.number(), z.boolean(), z.array(text), secretRef]);

export const GENERAL_ACTIONS = {
  approval: action({
    summary: 'Wait for a person to approve the plan',
    inputs: z.strictObject({}),
    without: 'nobody',
    parts: [],
    effect: 'none',
    gives: () => ['approval: given'],
    timeout: '1h',
  }),

  check: action({
    summary: 'Wait until the expectations hold',
    inputs: z.strictObject({}),
    without: 'nobody',
    parts: ANY_NODE,
    effect: 'none',
    timeout: '10m',
  }),

  diagnose: action({
    summary: 'Say what is wrong, and which runbook repairs it with the least loss',
    inputs: z.strictObject({}),
    without: 'nobody',
    parts: [],
    effect: 'none',
    standsAlone: true,
    timeout: '15m',
    attempts: () => 2,
  }),

  shell: action({
    summary: 'Run a script as root',
    inputs: z.strictObject({
      run: text.min(1).describe('A POSIX shell script. It runs with `set -e`.'),
      env: z
        .record(z.string().regex(/^[A-Za-z_]\w*$/), value)
        .optional()
        .describe('Variables for the script.'),
      repeatable: z.boolean().optional().describe('Whether it may run again after it failed or was interrupted.'),
    }),
    without: 'seed',
    parts: ANY_NODE,
    effect: 'changes',
    secrets: ({ env = {} }) => Object.values(env),
    timeout: '5m',
  }),

  http: action({
    summary: 'Send an HTTP request from the worker',
    inputs: z.strictObject({
      url: z.union([httpUrl, secretRef]),
      method: z
        .enum(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'])
        .optional()
        .describe('Default: POST with a body, else GET.'),
      headers: z.record(z.string(), value).optional(),
      body: z.unknown().optional().describe('Text is sent as it is, anything else as JSON.'),
      status: z.int().min(100).max(599).optional().describe('Default: any 2xx status.'),
      repeatable: z.boolean().optional().describe('Default: true, except for POST and PATCH.'),
    }),
    without: 'nobody',
    parts: [],
    effect: 'none',
    secrets: ({ url, headers = {} }) => [url, ...Object.values(headers)],
    timeout: '1m',
    attempts: (request) => ((request.repeatable ?? !['POST', 'PATCH'].includes(httpMethod(request))) ? 5 : 1),
  }),
};

export const httpMethod = ({ method, body }: { method?: string | undefined; body?: unknown }) =>
  method ?? (body === undefined ? 'GET' : 'POST');
