import { error, info } from '../../finding.js';
import { isRecovered } from '../../host/layout.js';
import type { ReachedNode } from '../../host/observation.js';
import { together, type Planning } from '../../plan/rounds.js';
import { readHostFile } from '../../preflight/observables.js';
import { reachedServers, type Survey } from '../../preflight/survey.js';
import { dropInText, pathNamedBy, settingsToCopy } from '../../rebuild/fit-settings.js';
import { describeSetting, isSecret } from '../../rebuild/old-cluster.js';
import { action, DOWN, needs, SERVERS } from '../action.js';
import { findAbsent } from './survey.js';

export const recoveredOn = ({ install }: ReachedNode) => install.configDropIns.find(isRecovered);

/** The seed's drop-in from a rebuild, and those of these servers that take part. Undefined if it has none. */
function* seedsDropIn(survey: Survey, names: string[]) {
  const servers = reachedServers(survey);
  const seed = servers.find(({ node }) => node.name === survey.seed);
  const path = seed && recoveredOn(seed);
  const text = path && (yield* readHostFile({ node: seed.node, path }));
  return path && text
    ? { file: { path, text }, servers: servers.filter(({ node }) => names.includes(node.name)) }
    : undefined;
}

export const copySettings = action({
  name: 'copy-settings',
  summary: 'Give the server the settings that a rebuild has recovered on the seed, and enable its unit',
  effects: ['changes'],
  runsOn: SERVERS,
  timeout: '2m',
  runsOnlyOwnScripts: true,
  needs: () => needs('node', 'approval: given', ...DOWN),

  *assumes({ named }, survey): Planning<Record<string, string>> {
    const { file, servers = [] } = (yield* seedsDropIn(survey, named)) ?? {};
    const lacking = servers.filter((server) => !recoveredOn(server));
    return file
      ? Object.fromEntries(lacking.map(({ node, install }) => [node.name, dropInText(settingsToCopy(file, install))]))
      : {};
  },
  *plan({ named }, { survey }) {
    const given = named.filter((name) => survey.assumed?.includes(name));
    const found = given.length ? yield* seedsDropIn(survey, given) : undefined;
    if (!found) return { skip: 'there are no settings to copy' };
    const findings = yield* together(
      found.servers.map(function* (server) {
        const node = server.node.name;
        // Its install is as it will be, so the drop-in's own values count as its own.
        // People add to that file the secrets that a rebuild left out. They are copied, and never shown.
        const settings = settingsToCopy(found.file).filter(
          (one) => !isSecret(one) && server.install.settings.sourceOf(one.key) === recoveredOn(server),
        );
        const paths = settings.flatMap((one) => pathNamedBy(one) ?? []);
        const absent = paths.length ? yield* findAbsent({ server, paths }) : [];
        const copy = `Copy it there from ${survey.seed}.`;
        return [
          ...absent.map((path) => error('setting-lacks', `it lacks ${path}, which a setting names`, copy, { node })),
          info(
            'settings-recovered',
            `it gets the settings that a rebuild has recovered on ${survey.seed}`,
            'Nothing.',
            { node, evidence: settings.map(describeSetting) },
          ),
        ];
      }),
    );
    return { findings };
  },
});
