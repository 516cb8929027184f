import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

const minutes = (n) => n * 60_000;

// Lab suites start whole clusters. One spends half its time waiting, so two at once fill two cores.
const labSuite = (name, order, maxWorkers = 2) => ({
  test: {
    name,
    include: [`test/${name}/**/*.test.ts`],
    globalSetup: 'test/support/require-etcd.ts',
    testTimeout: minutes(5),
    hookTimeout: minutes(10),
    maxWorkers,
    sequence: { groupOrder: order },
    // The other suites need the stand-in's traps, whatever the caller has exported.
    env: name === 'real' ? {} : { REQUORUM_LAB_K3S: '' },
  },
});

// With no times from an earlier run, Vitest starts the largest files first. These are small, and would end alone.
const isSlow = ({ moduleId }) => /unit\/(follow-advice|killall|logs-command|runbook-properties)\./.test(moduleId);

class SlowFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).toSorted((a, b) => isSlow(b) - isSlow(a));
  }
}

export default defineConfig({
  test: {
    env: {
      REQUORUM_SSH_CONFIG: 'none',
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    },
    sequence: { sequencer: SlowFirst },
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/unit/**/*.test.ts'],
          testTimeout: 20_000,
          // By default Vitest leaves one core idle, which is half of a small machine.
          maxWorkers: '100%',
          isolate: false,
          setupFiles: 'test/unit/support/shared-process.ts',
        },
      },
      {
        test: {
          name: 'workflow',
          include: ['test/workflow/**/*.test.ts'],
          testTimeout: minutes(1),
          hookTimeout: minutes(10),
          maxWorkers: 2,
          sequence: { groupOrder: 1 },
        },
      },
      labSuite('lab', 1),
      labSuite('e2e', 1),
      labSuite('machine', 1),
      labSuite('scenarios', 2),
      labSuite('faults', 3, 1),
      labSuite('real', 4, 1),
    ],
  },
});
