// The adviser and the planner on a model of the hosts. `ADVICE_SEEDS=7` tells the story of one seed.
import { expect, test } from 'vitest';
import { FAULTS, incident, RUNBOOKS } from './model/operator.js';

const only = process.env.ADVICE_SEEDS?.split(',').map(Number);

test(
  'in 2,000 incidents, the advice leads to one healthy cluster within five commands, and loses no write unannounced',
  { timeout: 600_000 },
  () => {
    const [pairs, advised] = [new Set<string>(), new Set<string>()];
    for (const seed of only ?? Array(2000).keys()) {
      const { runbook, struck, commands, lengths, story, complaints } = incident(seed);
      const told = `seed ${seed}:\n${story.join('\n')}`;
      if (only) console.log(told);
      expect(complaints, told).toEqual([]);
      expect(Math.max(...lengths), told).toBeLessThanOrEqual(5);
      for (const fault of struck) pairs.add(`${runbook} ${fault}`);
      for (const command of commands) advised.add(/^requorum (?:run )?(\S+)/.exec(command)![1]);
    }
    if (only) return;
    expect(pairs.size).toBe(RUNBOOKS.length * FAULTS.length);
    const repairs = [
      'add-server',
      'recover-quorum',
      'remove-server',
      'replace-server',
      'restore-snapshot',
      'start-servers',
    ];
    expect([...advised]).toEqual(expect.arrayContaining([...repairs, 'resume', 'undo', 'watch']));
  },
);
