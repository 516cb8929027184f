// A Service keeps its address and node ports, unless another has taken them.
import { groupBy } from '../../text.js';
import { idOf, type Resource } from './resource.js';

const addressesOf = ({ spec }: Resource) =>
  (spec?.clusterIPs ?? [spec?.clusterIP]).flatMap((one) => (one && one !== 'None' ? one : []));

const portsOf = ({ spec }: Resource) =>
  [...(spec?.ports ?? []).map(({ nodePort }) => nodePort), spec?.healthCheckNodePort].flatMap((one) => one || []);

/** Gives up the addresses and ports that are `lost`, and says which those were. */
function withoutLost(service: Resource, isLost: (value: string | number) => boolean) {
  const [addresses, ports] = [addressesOf(service).filter(isLost), portsOf(service).filter(isLost)];
  if (!addresses.length && !ports.length) return { body: service, notes: [] };
  const unlessLost = (port: number | undefined) => (port && !isLost(port) ? port : undefined);
  const spec = {
    ...service.spec,
    ...(addresses.length && { clusterIP: undefined, clusterIPs: undefined }),
    ports: service.spec?.ports?.map((port) => ({ ...port, nodePort: unlessLost(port.nodePort) })),
    healthCheckNodePort: unlessLost(service.spec?.healthCheckNodePort),
  };
  const lost = [...addresses.map((one) => `address ${one}`), ...new Set(ports.map((one) => `node port ${one}`))];
  return { body: { ...service, spec }, notes: lost.map((one) => `its ${one} is not free, so it gets another`) };
}

/** `live` are the cluster's Services that stay. */
export function keepingWhatIsFree(live: Resource[]) {
  const held = live.flatMap((one) => [...addressesOf(one), ...portsOf(one)].map((value) => ({ value, by: idOf(one) })));
  const holders = groupBy(held, ({ value }) => String(value));
  return (service: Resource) =>
    withoutLost(service, (value) => !!holders.get(String(value))?.some(({ by }) => by !== idOf(service)));
}

/** For a refusal that the list of Services could not foretell, as when the cluster's ranges have changed. */
export function withoutRefused(service: Resource, message: string) {
  const isAboutAllocation = /already allocated|valid range|current range|failed to allocate/.test(message);
  const words = new Set(message.split(/[\s",[\]{}]+/).map((word) => word.replace(/:$/, '')));
  return withoutLost(service, (value) => isAboutAllocation && words.has(String(value)));
}
