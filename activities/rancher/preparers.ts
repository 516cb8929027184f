import { error, Fault, isError, type Finding } from '../../core/finding.js';
import type { RANCHER_ACTIONS } from '../../core/actions/rancher.js';
import type { WantedChart } from '../../core/kubernetes/chart-index.js';
import { RANCHER } from '../../core/rancher/inventory.js';
import { needsCertManager, type Move, type Pinned } from '../../core/rancher/move.js';
import { isOnTheWay, isRepairable, notWorking } from '../../core/rancher/verdict.js';
import { apiOf } from '../kubernetes/api.js';
import { checkChart } from '../kubernetes/check-chart.js';
import type { PreflightScene, Preparation, Preparer } from '../preflight/prepare-steps.js';
import type { Context } from '../session.js';
import { Agents, problemsOf } from './agents.js';
import { inspect } from './inspect.js';
import { reach, scout } from './reach.js';

export interface Downstream {
  clusters: Pinned[];
  /** Whether preflight has said what is not checked. */
  hasWarned: boolean;
}

/** What the inspection of each plan chose, for the steps after it. Undefined where it refused. */
const moves = new WeakMap<PreflightScene, Move | undefined>();

const ofMove =
  (more: (move: Move) => Preparation = () => ({})) =>
  (_: Context, setting: PreflightScene): Promise<Preparation> => {
    const move = moves.get(setting);
    if (moves.has(setting)) return Promise.resolve(move ? { prepared: move, ...more(move) } : {});
    const remedy = 'Put a step that uses inspect-rancher-backup before it.';
    return Promise.reject(new Fault(error('unsafe-order', 'a step moves Rancher with no backup inspected', remedy)));
  };

/** These charts are installed after the previous Rancher has stopped, when a refusal by Helm would be an outage. */
async function withChart(context: Context, setting: PreflightScene, chartOf: (move: Move) => WantedChart | false) {
  const [preparation, move] = [await ofMove()(context, setting), moves.get(setting)];
  const chart = move && chartOf(move);
  return { ...preparation, findings: chart ? await checkChart(context, apiOf(context, setting), chart) : [] };
}

async function ofDownstream(context: Context, setting: PreflightScene, { downstream }: { downstream: string }) {
  const { pinned, findings } = await scout(context, setting, downstream);
  return { prepared: { clusters: pinned, hasWarned: moves.has(setting) } satisfies Downstream, findings };
}

/** With Rancher already here, the plan can say what is wrong with each node. */
async function diagnosed(context: Context, setting: PreflightScene, pinned: Pinned[]): Promise<Finding[]> {
  const api = apiOf(context, setting);
  if (!(await api.get(RANCHER)))
    return [error('rancher-absent', 'this cluster does not run Rancher', 'Give the management cluster with -c.')];
  if (!pinned.some(({ nodes }) => nodes.length))
    return [
      error(
        'no-node-agents',
        'no downstream node has a rancher-system-agent',
        'Name the files of clusters that Rancher provisioned.',
      ),
    ];
  const clusters = pinned.map((one) => reach(setting.catalog, one));
  const problems = problemsOf(await new Agents(context.session, api, clusters).all());
  const canHelp = problems.some(isRepairable);
  return problems.map((found) => {
    if (isRepairable(found)) return { ...found, severity: 'info', remedy: 'This run repairs that.' };
    return isOnTheWay(found) && !canHelp ? found : notWorking(found);
  });
}

export const RANCHER_PREPARERS: { [Name in keyof typeof RANCHER_ACTIONS]: Preparer<Name> } = {
  async 'inspect-rancher-backup'(context, setting, given) {
    const { move, findings } = await inspect(context, setting, given);
    moves.set(setting, move);
    return { findings };
  },
  'stop-rancher': ofMove(({ previous }) =>
    previous
      ? { costs: [`Rancher on ${previous.name} stops, and none serves until DNS is switched.`] }
      : {
          skip: 'no previous cluster is named',
          costs: ['The previous Rancher is not stopped by this run, on your word that it is stopped or gone.'],
        },
  ),
  'install-backup-operator': ofMove(),
  'restore-rancher': ofMove(({ version, hostname, file }) => ({
    costs: [
      `Rancher ${version} at ${hostname} goes back to s3://${file.bucket}/${file.key}: what changed in it since is lost.`,
    ],
  })),
  'adapt-local-cluster': ofMove(({ changesDistro }) => (changesDistro ? {} : { skip: 'the distribution is the same' })),
  'provide-rancher-tls': (context, setting, { repo, version }) =>
    withChart(context, setting, (move) => needsCertManager(move) && { repo, chart: 'cert-manager', version }),
  'install-rancher': (context, setting, { repo }) =>
    withChart(context, setting, ({ version }) => ({ repo, chart: 'rancher', version: version.slice(1) })),
  'await-rancher-dns': ofDownstream,
  'await-cluster-agents': ofDownstream,
  async 'await-node-agents'(context, setting, given) {
    const { prepared, findings } = await ofDownstream(context, setting, given);
    const isPremature = moves.has(setting) || findings.some(isError);
    return {
      prepared,
      findings: [...findings, ...(isPremature ? [] : await diagnosed(context, setting, prepared.clusters))],
    };
  },
  'reinstall-node-agents': ofDownstream,
  'replace-agent-tokens': ofDownstream,
  'verify-node-agents': ofDownstream,
  'back-up-rancher': ofMove(),
};
