import { datastoreOf } from '../host/datastore.js';
import { viewOf } from '../host/observation.js';
import { fails, holds, holdsIf, notApplicable, notChecked, unknown, withProbe, type Condition } from './condition.js';
import { byView } from './etcd.js';

export const DATA_CONDITIONS = {
  'data: snapshot': {
    means: "has the snapshot's content in its stopped database",
    awaited: "to show the snapshot's data",
    probe: 'content',
    test: (observation, { name }) =>
      withProbe(observation, 'content', name, (found) => {
        const { snapshot } = observation.wanted;
        if (!snapshot) return unknown('the operation has no snapshot');
        if ('isCopy' in found) return holds('its database has the SHA-256 of the prepared snapshot');
        if ('compacted' in found) {
          const history = `its history begins at revision ${found.compacted}`;
          return found.compacted === snapshot.revision
            ? holds(`${history}, as only that of the prepared snapshot does`)
            : fails(`${history} and that of the prepared snapshot at ${snapshot.revision}, so it has other data`);
        }
        const same = found.digest === snapshot.digest;
        const verb = same ? 'equal' : 'differ from';
        return holdsIf(same, `its keys ${verb} the snapshot's at revision ${snapshot.revision}`);
      }),
  },

  'data: marked': {
    means: 'serves the restored data, if its database runs: it has a key that requorum wrote after the reset',
    awaited: 'to serve the restored data',
    test(observation, node) {
      if (!node.etcdProcesses.length && !node.etcdListeners.length && !viewOf(node))
        return notApplicable('no etcd runs there');
      return byView(({ marker, revision }, { wanted }) => {
        // kine does not sync each write, so a power cut could take the key away. No earlier database has this revision.
        if (wanted.marker && node.restoredBy === wanted.marker && revision >= (wanted.snapshot?.revision ?? Infinity))
          return holds(`it serves the restored database, at revision ${revision}`);
        if (marker === undefined)
          return unknown('the key that shows whether it has the restored data could not be read');
        if (marker && marker === observation.wanted.marker) return holds('it serves the restored data');
        return fails('it does not serve the restored data: it lacks the key that requorum writes after the reset');
      })(observation, node);
    },
  },

  'data: identical': {
    means: "has the same data as every other member, by etcd's checksum (HashKV)",
    awaited: 'to show the same data as the other members',
    probe: 'hashes',
    test: byView((_, observation, { name }) => {
      const others = observation.wanted.members.filter((other) => other !== name);
      const { hasMembers, label } = datastoreOf(observation.wanted);
      if (!hasMembers) return notApplicable(`${label} has no members to compare`);
      if (!others.length) return notApplicable('there is only one member');
      return withProbe(observation, 'hashes', name, (own) => {
        const verdicts = others.map((other) =>
          withProbe(observation, 'hashes', other, ({ hash, revision, compacted }) => {
            if (revision !== own.revision || compacted !== own.compacted)
              return unknown(`${other} is at another compaction point`);
            const detail = `its HashKV at revision ${revision} is ${own.hash}, and ${other}'s is ${hash}`;
            return holdsIf(hash === own.hash, detail);
          }),
        );
        return (
          verdicts.find(({ state }) => state !== 'holds') ?? holds(`HashKV ${own.hash} at revision ${own.revision}`)
        );
      });
    }),
  },

  'api: serving': {
    means: 'serves, through its own API server, a write made through another',
    awaited: 'to serve the Kubernetes API',
    probe: 'api',
    test: (observation, { name, runsApi }) =>
      runsApi
        ? withProbe(observation, 'api', name, ({ writer }) => holds(`it read back a write made through ${writer}`))
        : notApplicable('it runs no API server'),
  },

  'lease: renewed': {
    means: 'has renewed its Node lease since the restore',
    awaited: 'to report to Kubernetes (renew the Node lease)',
    probe: 'leases',
    test(observation, { name, nodeName, cloudName = nodeName, runsKubelet }) {
      const { snapshot, undo } = observation.wanted;
      if (!runsKubelet) return notApplicable('it runs no kubelet');
      if (!snapshot) return (undo ? notApplicable : notChecked)('no snapshot was restored');
      // Revisions, unlike timestamps, do not depend on anyone's clock.
      return withProbe(observation, 'leases', name, ({ revision, inUse }) => {
        if (!inUse && !snapshot.hasLeases) return notChecked('neither the snapshot nor the cluster has any Node lease');
        if (revision === null) return fails(`Node ${cloudName} has no lease`);
        return revision > snapshot.revision
          ? holds(`its lease was renewed at revision ${revision}`)
          : fails(`the lease of Node ${cloudName} is still the snapshot's`);
      });
    },
  },
} satisfies Record<string, Condition>;
