// What the planning of a move or a repair has observed.
import * as declared from '../../../core/actions/list.js';
import * as asked from '../../../core/actions/rancher/inspection.js';
import { agentProblems, chartProblems, surveyDownstream } from '../../../core/actions/rancher/planning.js';
import { Fault, messageOf } from '../../../core/finding.js';
import { chartUnchecked, unfitChart } from '../../../core/kubernetes/chart-index.js';
import { HELM_CHARTS } from '../../../core/kubernetes/helm-chart.js';
import { definition } from '../../../core/kubernetes/objects.js';
import { RANCHER, RESTORES, settingRef } from '../../../core/rancher/inventory.js';
import { occupied } from '../../../core/rancher/move.js';
import { readPublicText } from '../../../remote/http.js';
import { readBackup } from '../../../snapshot/rancher/archive.js';
import { apiOf } from '../../kubernetes/api.js';
import { throughApi, type ApiStep } from '../../kubernetes/step.js';
import { observer } from '../../observe/rounds.js';
import { withScratchFile } from '../../scratch-file.js';
import { s3Settings, withS3 } from '../../snapshots/bucket.js';
import { Agents, problemsOf } from './agents.js';
import { findAgents, pin, reach } from './reach.js';

const INDEX_MS = 30_000;

const observers = [
  observer(surveyDownstream, findAgents),
  observer(asked.readDestination, async ({ session }, servers) => {
    const api = apiOf(session, servers);
    return {
      rancher: await api.get(RANCHER),
      restores: await api.list(RESTORES),
      helmCharts: await api.get(definition(HELM_CHARTS.resource)),
      certManager: await api.get(definition('certificates.cert-manager.io')),
      clusterId: (await api.get({ resource: 'namespaces', name: 'kube-system' }))?.metadata.uid,
    };
  }),
  observer(asked.readPrevious, async (context, name) => {
    const pinned = { ...pin(context.catalog, name), nodes: [] };
    const { api } = reach(context, pinned);
    return { pinned, rancher: await api.get(RANCHER), url: await api.get(settingRef('server-url')) };
  }),
  observer(asked.heldSecrets, (_, given) => {
    const held = Object.entries(given).filter(([, ref]) => ref && ('file' in ref || process.env[ref.env]?.trim()));
    return Promise.resolve(Object.fromEntries(held));
  }),
  observer(asked.readSecret, async ({ session }, ref) => (ref ? await session.secret(ref) : '')),
  observer(asked.readBucketSettings, ({ session }, { cluster, survey }) =>
    s3Settings(session, cluster, survey.reached),
  ),
  observer(asked.openBackup, async (context, { draft, file: { bucket, key }, keys }) => {
    for (const { secret } of keys ?? []) context.session.redactor.remember(secret);
    const settings = await s3Settings(context.session, draft.cluster, draft.survey.reached);
    context.progress('reading the backup');
    return withScratchFile(context, 'rancher-backup', async (copy) => {
      const exists = await withS3(settings, async (s3) => {
        if (!(await s3.find(bucket, key))) return false;
        await s3.download(bucket, key, copy);
        return true;
      });
      return exists ? readBackup(copy, keys) : undefined;
    });
  }),
  observer(chartProblems, async ({ session, signal, progress }, { servers, chart: wanted }) => {
    const version = await apiOf(session, servers).run(['get', '--raw=/version']);
    const { gitVersion } = JSON.parse(version) as { gitVersion: string };
    progress(`reading the repository of chart ${wanted.chart}`);
    const url = new URL(wanted.repo);
    url.pathname = url.pathname.replace(/\/*$/, '/index.yaml');
    return readPublicText(url, AbortSignal.any([signal, AbortSignal.timeout(INDEX_MS)])).then(
      (index) => unfitChart(wanted, index, gitVersion),
      (thrown: unknown) => [chartUnchecked(wanted, `the worker cannot read its repository: ${messageOf(thrown)}`)],
    );
  }),
  observer(agentProblems, async (context, { servers, pinned }) => {
    const api = apiOf(context.session, servers);
    return (await api.get(RANCHER)) && problemsOf(await new Agents(context, api, pinned).all());
  }),
];

/** Preflight has inspected the backup. The cluster may have changed while the approval waited. */
async function requireVacant({ api }: ApiStep): Promise<void> {
  const findings = occupied(await api.get(RANCHER), await api.list(RESTORES));
  if (findings.length) throw new Fault(findings);
}

export const inspectRancherBackup = throughApi(declared.inspectRancherBackup, requireVacant, { observers });
