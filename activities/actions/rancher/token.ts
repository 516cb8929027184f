import { error, Fault } from '../../../core/finding.js';
import { fieldOf, keyOf, type Metadata, type Secret } from '../../../core/kubernetes/objects.js';
import { done, notYet } from '../../../remote/poll.js';
import type { ApiStep } from '../../kubernetes/step.js';
import { untilValue } from '../../waiting.js';

const TOKEN_TYPE = 'kubernetes.io/service-account-token';
const [ACCOUNT_NAME, ACCOUNT_UID] = ['kubernetes.io/service-account.name', 'kubernetes.io/service-account.uid'];

/** The lasting token of a plan's ServiceAccount. Rancher makes one only when an installer asks, so it may be absent. */
export async function tokenFor(step: ApiStep, plan: Metadata, node: string, deadline: number): Promise<string> {
  const { api, session } = step;
  const { namespace } = plan;
  const selector = `rke.cattle.io/service-account-role=plan,rke.cattle.io/plan-secret-name=${plan.name}`;
  const accounts = await api.list('serviceaccounts', `--selector=${selector}`);
  const account = accounts.find(({ metadata }) => metadata.namespace === namespace)?.metadata;
  if (!account) {
    const message = `Rancher has made no ServiceAccount for plan ${keyOf(plan)}`;
    throw new Fault(error('no-agent-token', message, "Read Rancher's log, and see that it runs.", { node }), true);
  }

  const { name, uid = '' } = account;
  // One that came out of a backup is of an account with the same name and another UID.
  const present = (await api.secretsOfType(TOKEN_TYPE)).find(({ annotations }) => annotations?.[ACCOUNT_UID] === uid);
  const ref = { resource: 'secrets', namespace, name: present?.name ?? `${name}-token-${uid.slice(0, 5)}` };
  if (!present) {
    const metadata = {
      namespace,
      name: ref.name,
      labels: { 'cattle.io/service-account.name': name },
      annotations: { [ACCOUNT_NAME]: name },
      ownerReferences: [{ apiVersion: 'v1', kind: 'ServiceAccount', name, uid }],
    };
    await api.apply({ apiVersion: 'v1', kind: 'Secret', type: TOKEN_TYPE, metadata });
  }

  return untilValue(step, deadline, async () => {
    const token = session.redactor.remember(fieldOf(await api.get<Secret>(ref), 'token'));
    const remedy = 'See that kube-controller-manager runs in the management cluster.';
    if (token) return done(token);
    return notYet([error('no-agent-token', `Secret ${keyOf(ref)} has no token yet`, remedy, { node })]);
  });
}
