import * as declared from '../../core/actions/list.js';
import { databaseFile } from '../../core/host/layout.js';
import { inspectSnapshot } from '../../snapshot/inspect.js';
import { seal } from '../../snapshot/seal.js';
import { withDatabase } from '../observe/databases.js';
import { stageMade } from '../steps/stage.js';
import { onHost } from '../steps/step.js';

/** The server stays down, so it accepts no write that the restore of this snapshot would then lose. */
export const stageDatabase = onHost(declared.stageDatabase, (step) =>
  withDatabase(step, step, async (copy) => {
    const { hadAlarms } = await seal(copy);
    const content = await inspectSnapshot(copy, `the database of ${step.node.name}`, '');
    await stageMade(step, content, hadAlarms ? undefined : databaseFile(step.install.dataDir));
  }),
);
