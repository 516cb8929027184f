// What a plan says that bringing objects back will not bring, or may lose again.
import { groupBy, inWords } from '../../text.js';
import { presentIn, toListed, writes, type Decision, type Live } from './decide.js';
import { managersOf } from './marks.js';
import { CLAIM, coreRef, describe, describeRef, idOfRef, typeOf, type Resource } from './resource.js';
import { claimNamesOf, comesBackEmpty } from './volumes.js';

const some = (decisions: Decision[]) =>
  inWords(
    decisions.map(({ stored }) => describe(stored)),
    10,
  );

const created = (decisions: Decision[], type: string) =>
  decisions.filter(({ outcome, stored }) => outcome === 'created' && typeOf(stored) === type);

export function emptyVolumes(decisions: Decision[], live: Live): string[] {
  const empty = decisions.filter((one) => comesBackEmpty(toListed(one)));
  const coming = new Set(decisions.filter(writes).map(({ id }) => id));
  const present = presentIn(
    live,
    decisions.map(({ stored }) => stored),
  );
  const unclaimed = created(decisions, 'StatefulSet.apps')
    .flatMap(({ stored }) => claimNamesOf(stored).map((name) => coreRef(CLAIM, name, stored.metadata.namespace)))
    .filter((ref) => !coming.has(idOfRef(ref)) && !present(idOfRef(ref)));
  const names = inWords(unclaimed.map(describeRef), 10);
  return [
    ...(empty.length ? [`A snapshot has no volume data. These claims come back empty: ${some(empty)}.`] : []),
    ...(names ? [`These claims are not among the objects, so their StatefulSets will make empty ones: ${names}.`] : []),
  ];
}

/** The tool that deletes this object again, if its source no longer has it. */
function prunerOf(object: Resource): string | undefined {
  const { labels = {}, annotations = {} } = object.metadata;
  const isArgos = managersOf(object).some(({ manager }) => manager?.startsWith('argocd-'));
  const application =
    annotations['argocd.argoproj.io/tracking-id']?.split(':')[0] ??
    labels['argocd.argoproj.io/instance'] ??
    (isArgos ? labels['app.kubernetes.io/instance'] : undefined);
  if (application) return `Argo CD (application ${application})`;
  const flux = labels['kustomize.toolkit.fluxcd.io/name'] ?? labels['helm.toolkit.fluxcd.io/name'];
  if (flux) return `Flux (${flux})`;
  // RKE2's and K3s's own controllers use the same annotation, but name an owner beside it.
  const set = annotations['objectset.rio.cattle.io/owner-gvk'] ? undefined : annotations['objectset.rio.cattle.io/id'];
  const bundle = labels['fleet.cattle.io/bundle-name'] ?? annotations['fleet.cattle.io/bundle-id'] ?? set;
  return bundle ? `Fleet (${bundle})` : undefined;
}

export function costsOf(decisions: Decision[]): string[] {
  const written = decisions.filter(writes);
  const replaced = written.filter(
    ({ outcome, stored }) => outcome === 'replaced' && stored.kind !== 'PersistentVolume',
  );
  const accounts = created(decisions, 'ServiceAccount');
  const balancers = created(decisions, 'Service').filter(({ stored }) => stored.spec?.type === 'LoadBalancer');
  const pruned = [...groupBy(written, ({ stored }) => prunerOf(stored) ?? '')].filter(([tool]) => tool);
  return [
    ...(replaced.length ? [`The present content of ${some(replaced)} is replaced. undo-objects puts it back.`] : []),
    ...(accounts.length
      ? [
          `These accounts are created again, so their old tokens stay invalid, also outside the cluster: ${some(accounts)}.`,
        ]
      : []),
    ...(balancers.length
      ? [`A new load balancer, perhaps with another address, is made for: ${some(balancers)}.`]
      : []),
    ...pruned
      .slice(0, 50)
      .map(([tool, own]) => `${tool} may prune or revert these again, unless its source has them: ${some(own)}.`),
    ...(pruned.length > 50 ? [`So may ${pruned.length - 50} more applications of Argo CD, Flux or Fleet.`] : []),
  ];
}
