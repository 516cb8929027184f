import { readLeftSqlite, readSqlite } from '../../core/actions/convert-database.js';
import * as declared from '../../core/actions/list.js';
import { Fault, info, isError } from '../../core/finding.js';
import { DATASTORES } from '../../core/host/datastore.js';
import { databaseFile } from '../../core/host/layout.js';
import { viewOf, type ReachedNode } from '../../core/host/observation.js';
import { runCommand } from '../../core/run/command.js';
import { plural } from '../../core/text.js';
import { BOOTSTRAP, readContent } from '../../snapshot/content.js';
import { inspectSnapshot } from '../../snapshot/inspect.js';
import { differingKeys, writeEtcdSnapshot } from '../../snapshot/kine-to-etcd.js';
import { withDatabase } from '../observe/databases.js';
import { askEtcd } from '../observe/observe.js';
import { observer } from '../observe/rounds.js';
import { proveToken } from '../observe/tokens.js';
import { withScratchFile } from '../scratch-file.js';
import type { Context } from '../session.js';
import { stageMade } from '../steps/stage.js';
import { onHost } from '../steps/step.js';

/** By name, since a failed `cluster-init` leaves an etcd database beside it. */
const withSqlite = <T>(context: Context, server: ReachedNode, use: (copy: string) => Promise<T>) =>
  withDatabase(context, server, use, undefined, DATASTORES.sqlite);

async function sqliteContent(context: Context, server: ReachedNode) {
  const view = viewOf(server.seen);
  if (!view) {
    const { revision, entries, bootstrap } = await withSqlite(context, server, (copy) => readContent(copy, 'nothing'));
    return { revision, bootstrap, sizes: new Map([...entries].map(([key, { bytes }]) => [key, bytes])) };
  }
  const [sizes, bootstrap] = [new Map<string, number>(), new Map<string, string>()];
  context.progress(`reading the keys of ${server.node.name}`);
  await askEtcd(context.session, server, async (kine) => {
    for await (const { key, value } of kine.everyKey(view.revision, true)) {
      context.signal.throwIfAborted();
      sizes.set(key, value.length);
      if (key.startsWith(BOOTSTRAP) && value.length) bootstrap.set(key.slice(BOOTSTRAP.length), value.toString());
    }
  });
  return { revision: view.revision, bootstrap, sizes };
}

const observers = [
  observer(readSqlite, async (context, { server, cluster }) => {
    const { revision, sizes, bootstrap } = await sqliteContent(context, server);
    const name = `the database of ${server.node.name}`;
    const { token, problems } = await proveToken(context, { cluster, servers: [server] }, name, { bootstrap });
    return { revision, sizes, token, problems };
  }),
  observer(readLeftSqlite, async (context, server) => {
    const paths = [databaseFile(server.install.dataDir, DATASTORES.sqlite)];
    if (await context.session.host(server.node).run('absent', { paths })) return 'none';
    if (viewOf(server.seen)) return 'unused';
    const { bootstrap } = await withDatabase(context, server, (copy) => readContent(copy, 'nothing'));
    return bootstrap.size ? 'unused' : 'unfinished';
  }),
];

export const convertDatabase = onHost(
  declared.convertDatabase,
  async (step) => {
    const { operation, node, seen, planned } = step;
    // Its etcd may have taken writes that SQLite lacks.
    if (seen.database === 'etcd' && seen.member !== planned.unfinished) {
      const remedy = `Start it again with: ${runCommand('undo', operation.cluster.name, { onlyFree: true })}, and then start-servers.`;
      throw Fault.of('plan-outdated', 'it has moved to etcd since the plan was made', remedy, { node: node.name });
    }
    const name = `the database of ${node.name}`;
    const goBack = `Nothing has moved. Go back with: ${runCommand('undo', operation.cluster.name, {})}`;
    return withScratchFile(step, 'converted', async (file) => {
      const { expiring, differing } = await withSqlite(step, step, async (copy) => ({
        ...(await writeEtcdSnapshot(copy, file)),
        differing: await differingKeys(copy, file),
      }));
      if (differing.length) {
        const message = `the etcd snapshot differs from ${name} in ${plural(differing.length, 'key')}`;
        throw Fault.of('conversion-failed', message, goBack, { evidence: differing.slice(0, 5) });
      }
      const content = await inspectSnapshot(file, name, '');
      const { token, problems } = await proveToken(
        step,
        { cluster: operation.cluster, servers: [step] },
        name,
        content,
      );
      if (!token) throw new Fault(problems.filter(isError));
      await stageMade(step, content);
      const message = `all ${plural(content.keys, 'key')} have the same value and revision as in SQLite, and ${expiring} expire as before`;
      return [info('keys-converted', message, 'Nothing.')];
    });
  },
  { observers },
);
