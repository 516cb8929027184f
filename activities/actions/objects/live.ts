// What the cluster has of the objects that a restore or an undo is about.
import { concernedBy, KUBE_SYSTEM, type Live } from '../../../core/objects/restore/decide.js';
import { releaseIn } from '../../../core/objects/restore/helm.js';
import type { Ledger } from '../../../core/objects/restore/ledger.js';
import type { Candidate } from '../../../core/objects/restore/needs.js';
import { CLAIM, coreRef, typeOf, versionedType, VOLUME } from '../../../core/objects/restore/resource.js';
import { mayHaveWritten, type UndoView } from '../../../core/objects/restore/undo.js';
import { claimRefOf } from '../../../core/objects/restore/volumes.js';
import { groupBy, unique } from '../../../core/text.js';
import { each, type ObjectApi } from './api.js';

export async function liveOf(api: ObjectApi, candidates: Candidate[]): Promise<Live> {
  api.forgetTypes();
  const stored = candidates.map(({ object }) => object);
  const withReleases = unique(stored.filter(releaseIn).map(({ metadata }) => metadata.namespace));
  const helms = { metadataOnly: true, query: { fieldSelector: 'type=helm.sh/release.v1' } };
  const revisions = await each(withReleases, (namespace) => api.list(coreRef('Secret', '', namespace), helms));
  const served = await each(groupBy(stored, versionedType), async ([type, [one]]) =>
    (await api.typeOf(one)) ? [type] : [],
  );
  return {
    services: stored.some((one) => typeOf(one) === 'Service') ? await api.list(coreRef('Service', '')) : [],
    revisions: revisions.flat(),
    served: new Set(served.flat()),
    objects: await api.find([KUBE_SYSTEM, ...concernedBy(candidates)]),
  };
}

/** Up to this many namespaces are listed one by one. */
const FEW = 5;

export async function undoViewOf(api: ObjectApi, ledger: Ledger): Promise<UndoView> {
  const refs = [...ledger.values()].filter(mayHaveWritten).map(({ ref }) => ref);
  const own = await api.find(refs);
  const partners = [...own.values()].flatMap((one) => {
    if (typeOf(one) === CLAIM && one.spec?.volumeName) return coreRef(VOLUME, one.spec.volumeName);
    return (typeOf(one) === VOLUME && claimRefOf(one)) || [];
  });

  const namespaces = unique(refs.flatMap((ref) => (typeOf(ref) === 'Namespace' ? ref.name : (ref.namespace ?? []))));
  // An object of the whole cluster may own or define objects anywhere.
  const reachesAll = refs.some((ref) => !ref.namespace && !['Namespace', VOLUME].includes(typeOf(ref)));
  const scopes = reachesAll || namespaces.length > FEW ? [undefined] : namespaces;
  const { types, unlisted } = await api.allTypes();
  const lists = types
    .filter(({ kind, verbs }) => kind !== 'Event' && verbs.includes('list') && verbs.includes('delete'))
    .flatMap((type) => (type.namespaced ? scopes : [undefined]).map((namespace) => ({ ...type, namespace })));
  // Only its content tells an account that somebody has set up from the one that Kubernetes makes.
  const around = await each(lists, (one) => api.list(one, { metadataOnly: typeOf(one) !== 'ServiceAccount' }));
  return { objects: new Map([...(await api.find(partners)), ...own]), around: around.flat(), unlisted };
}
