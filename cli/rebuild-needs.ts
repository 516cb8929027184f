import { pathNamedBy } from '../core/rebuild/fit-settings.js';
import { ownManifests } from '../core/rebuild/left-to-do.js';
import {
  describeLeftOut,
  describeSetting,
  installLine,
  oldClusterOf,
  WHY_LEFT_OUT,
} from '../core/rebuild/old-cluster.js';
import type { Content } from '../core/snapshots/content.js';
import { columns, firstOf, unique } from '../core/text.js';

/** What a rebuild from this snapshot would need: as JSON, and as lines for people. */
export function rebuildNeeds(content: Content) {
  const old = oldClusterOf(content);
  const agents = content.storedNodes.filter(({ isServer }) => !isServer);
  const facts = {
    release: old.release ?? null,
    install: old.release ? installLine(old.release) : null,
    servers: old.servers.map(({ name, addresses }) => ({ name, addresses })),
    agents: agents.map(({ name, addresses }) => ({ name, addresses })),
    settings: old.each.length ? old.settings.map(({ key, values }) => ({ key, values })) : null,
    leftOut: old.leftOut.map(({ key, item, values, why }) => ({ key, item, values, reason: WHY_LEFT_OUT[why] })),
    files: unique(old.settings.flatMap((one) => (one.key === 'agent-token-file' ? [] : (pathNamedBy(one) ?? [])))),
    manifests: ownManifests(content),
  };
  const titled = (title: string, lines: string[]) => lines.map((line, at) => [at ? '' : `  ${title}`, line]);
  const nodes = (some: typeof facts.servers) =>
    firstOf(
      some.map(({ name, addresses }) => [name, ...addresses].join(' ')),
      12,
    );
  const settings = old.settings.length ? old.settings.map(describeSetting) : ['the defaults'];
  const rows = [
    ...titled('release', facts.install ? [`${facts.release}: ${facts.install}`] : ['unknown']),
    ...titled('servers', nodes(facts.servers)),
    ...titled('agents', nodes(facts.agents)),
    ...titled('settings', facts.settings ? settings : ["unknown: no server's Node records them"]),
    ...titled('left out', old.leftOut.map(describeLeftOut)),
    ...titled('files', facts.files),
    ...titled('manifests', facts.manifests),
  ];
  return { facts, lines: ['', 'For a rebuild on new machines:', ...columns(rows)] };
}
