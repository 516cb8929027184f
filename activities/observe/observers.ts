// How each thing in core/preflight/observables.ts is observed.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { FencedNode } from '../../core/etcd/membership.js';
import { onFault } from '../../core/finding.js';
import type { ReachedNode } from '../../core/host/observation.js';
import * as asked from '../../core/preflight/observables.js';
import { answeringFenced } from '../../core/preflight/reachability.js';
import { probePort } from '../../remote/host.js';
import type { Context } from '../session.js';
import { comparableDatabases, databaseOf } from './databases.js';
import { readNotes } from './notes.js';
import { observe } from './observe.js';
import { listOperations, readOperation } from './past-operations.js';
import { answersAnyServer } from './ports.js';
import { hashesOf } from './probes.js';
import { inRounds, observer } from './rounds.js';
import { surveyNodes } from './survey-nodes.js';

/** Kubernetes gives a pod the certificate authority of its own cluster here. */
const POD_CA = '/var/run/secrets/kubernetes.io/serviceaccount/ca.crt';

export const COMMON_OBSERVERS = [
  observer(asked.surveyNodes, ({ session, progress }, nodes) => {
    progress('observing the cluster');
    return surveyNodes(session, nodes);
  }),
  observer(asked.isPortOpen, ({ session }, { from, to }) => answersAnyServer(session, from, to)),
  observer(asked.dialPort, ({ session }, { from, to }) =>
    probePort(session.host(from), to, 5000).catch(onFault('unknown' as const)),
  ),
  observer(asked.readHashes, async (context, { members, anew }) => {
    const nodes = members.map(({ node }) => node);
    return hashesOf(context, anew ? (await observe(context.session, nodes)).reached : members);
  }),
  observer(asked.readDatabase, databaseOf),
  observer(asked.compareDatabases, comparableDatabases),
  observer(asked.readHostFile, async ({ session }, { node, path }) => {
    const host = session.host(node);
    return (await host.run('list-files', { paths: [path], depth: 0 })) ? host.run('read-file', { path }) : undefined;
  }),
  observer(asked.listOperations, ({ session }, servers) => listOperations(session, servers)),
  observer(asked.readOperation, ({ session }, { entries, reference }) => readOperation(session, entries, reference)),
  observer(
    asked.readOwed,
    async ({ session }, { servers, operation }) => (await readNotes(session, servers, operation)).owed,
  ),
  observer(
    asked.askAboutRun,
    async ({ localFiles, stateOfRun }, claim) =>
      stateOfRun && { state: await stateOfRun(claim), isOwnWorker: localFiles },
  ),
  observer(asked.unreadableSecrets, ({ session }, refs) => session.unreadable(refs)),
  observer(asked.readPodAuthority, async () => (existsSync(POD_CA) ? readFile(POD_CA, 'utf8') : '')),
];

/** A finding for each server that is named in `fenced`, and that answers all the same. */
export const fencedThatAnswer = (context: Context, from: ReachedNode[], fenced: FencedNode[]) =>
  inRounds(context, COMMON_OBSERVERS, () => answeringFenced(from, fenced));

export const claimsNow = (context: Context, servers: ReachedNode[]) =>
  inRounds(context, COMMON_OBSERVERS, () => asked.readClaims(servers));
