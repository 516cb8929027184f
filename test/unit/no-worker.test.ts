import { expect, test } from 'vitest';
import { Runs } from '../../client/runs.js';
import { findingsOf } from '../../core/finding.js';

test.each([
  ['is open', undefined, 'The run is kept, and goes on by itself.'],
  ['has ended', new Date(0), 'The run has ended, and is kept.'],
])('with no worker, the error says so of a run that %s', async (_, closeTime, standing) => {
  const description = { workflowId: 'one', closeTime, status: { name: closeTime ? 'COMPLETED' : 'RUNNING' }, raw: {} };
  const handle = { describe: async () => description, query: () => Promise.reject(new Error('deadline exceeded')) };
  const client = { withDeadline: (_, call) => call(), workflow: { getHandle: () => handle } };

  expect(await new Runs(client, {}, () => undefined).status('one').catch(findingsOf)).toMatchObject([
    {
      code: 'no-worker',
      message: 'no worker answers for run one',
      evidence: ['deadline exceeded'],
      remedy: `Check that Temporal is up and that "requorum worker" runs against it. ${standing}`,
    },
  ]);
});
