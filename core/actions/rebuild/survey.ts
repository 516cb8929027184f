import { z } from 'zod';
import { isServer } from '../../cluster/cluster-file.js';
import { authorityOf } from '../../cluster/identity.js';
import { parsePasswords } from '../../cluster/passwords.js';
import { etcdClustersOf } from '../../etcd/clusters.js';
import { error, info, UsageFault, type Finding } from '../../finding.js';
import { hasDatabase } from '../../host/datastore.js';
import { recoveredDropIn } from '../../host/layout.js';
import type { ReachedNode } from '../../host/observation.js';
import { required, type Plan } from '../../plan/plan.js';
import { observable, orFindings, together, type Planning } from '../../plan/rounds.js';
import { surveyAssuming } from '../../preflight/survey-cluster.js';
import { reachedServers, type Survey, type SurveyRequest } from '../../preflight/survey.js';
import { conflictsWithData, dropInText, fitSettings, nameToLeaveOut, pathNamedBy } from '../../rebuild/fit-settings.js';
import { forAll, leftToDo, type FittedServer } from '../../rebuild/left-to-do.js';
import * as hosts from '../../rebuild/new-servers.js';
import { describeLeftOut, describeSetting, oldClusterOf, type OldCluster } from '../../rebuild/old-cluster.js';
import type { Chosen, NotChosen } from '../../snapshots/chosen.js';
import { inWords, splitList, suggest, unique } from '../../text.js';
import type { Draft, OwnSurvey } from '../action.js';
import { chooseSnapshot } from '../stage-snapshot/proof.js';

export const findAbsent = observable<{ server: ReachedNode; paths: string[] }, string[]>('absent files');

const setting = z.object({ key: z.string().regex(/^[a-z][a-z0-9-]*$/), item: z.string(), values: z.array(z.string()) });

export const recovered = z.object({
  /** By server. */
  settings: z.record(z.string(), z.array(setting)),
  /** Whether they also get the agent token, which the step takes from the snapshot. */
  agentToken: z.boolean(),
  /** On which an old server would answer. */
  ports: z.array(z.int()),
});
type Recovered = z.infer<typeof recovered>;

/** Surveys the servers as they would be with these settings, in place of any that an earlier rebuild has left. */
function* surveyWith(request: SurveyRequest, settings: Recovered['settings']): Planning<Survey> {
  const dropIns = request.nodes.filter(isServer).map(({ name }) => [name, dropInText(settings[name] ?? [])] as const);
  const survey = yield* surveyAssuming({ ...request, movesData: true }, Object.fromEntries(dropIns));
  // The reset and the wipe move SQLite aside.
  return { ...survey, findings: survey.findings.filter(({ code }) => code !== 'sqlite-datastore') };
}

export function* surveyForRebuild(
  draft: Draft,
  request: SurveyRequest,
  reference: string,
  leaveOut: string,
): Planning<OwnSurvey> {
  const asItIs = yield* surveyWith(request, {});
  const snapshot: Chosen | NotChosen = yield* orFindings(
    chooseSnapshot({ ...draft, survey: asItIs }, reference, { byToken: true }),
  );
  // Without the token there is no authority to compare, and the staging step says why.
  if (!snapshot.opened?.files) return { survey: asItIs, choices: { chosen: snapshot } };

  const { content, files } = snapshot.opened;
  const old = oldClusterOf(content);
  const fitted = yield* fitAll(old, reachedServers(asItIs), namesToLeaveOut(leaveOut, old));
  const settings = Object.fromEntries(fitted.map((server) => [server.node.name, server.settings]));
  const survey = fitted.length ? yield* surveyWith(request, settings) : asItIs;
  const servers = reachedServers(survey);

  const withData = servers.filter(({ seen }) => hasDatabase(seen));
  const isSameCluster = withData.some(({ install }) => authorityOf(install.serverCa) === authorityOf(files.ServerCA));
  const [oldServers, ports] = [hosts.notTakenOver(old.servers, survey.reached), hosts.oldPorts(old)];
  const passwords = parsePasswords(files.PasswdFile);
  const agentToken =
    passwords.get('node') !== passwords.get('server') && servers.every(({ install }) => !install.agentToken);
  const seed = servers.find(({ node }) => node.name === survey.seed);
  const agents = survey.reached.filter(({ node }) => node.role === 'agent');
  const releases = hosts.wrongReleases(old, survey.servers);

  const findings = [
    ...releases,
    ...hosts.unknownSettings(old),
    ...fitted.flatMap((server) => server.findings),
    ...(releases.some(({ code }) => code === 'wrong-distribution')
      ? []
      : servers.flatMap((one) => conflictsWithData(old, one))),
    ...(yield* together([
      hosts.notEmpty(servers, isSameCluster),
      hosts.oldServersThatAnswer(oldServers, ports, survey.reached),
    ])),
  ];
  const sqlite = withData.filter(({ seen }) => seen.database === 'sqlite').map(({ seen }) => seen.nodeName);
  const clusters = Math.max(
    etcdClustersOf(survey.servers).length,
    unique(withData.map(({ install }) => install.serverCa)).length,
  );
  return {
    survey: { ...survey, findings: survey.findings.map(hosts.withInstallLine(old.release)) },
    choices: {
      chosen: { ...snapshot, release: old.release, givesAgentToken: agentToken },
      newServers: { oldServers, isSameCluster, sqlite, wereApart: clusters > 1 },
    },
    planned: { settings, agentToken, ports } satisfies Recovered,
    findings,
    remarks: seed && [
      ...describeRecovered(old, fitted, agentToken),
      ...leftToDo({ cluster: draft.cluster, content, old, servers: fitted, seed, agents }),
    ],
    costs: withData.length
      ? [
          `The cluster that is on ${inWords(withData.map(({ node }) => node.name))} now is moved aside. undo brings it back.`,
        ]
      : [],
  };
}

/** After an approval the settings stay frozen, but an old server may have come back, or the new ones into use. */
export function* surveyApprovedRebuild(
  { operation, batches }: Plan,
  id: string,
  request: SurveyRequest,
): Planning<OwnSurvey> {
  const { settings, ports } = recovered.parse(batches.find(({ step }) => step === id)?.planned);
  const newServers = required(operation.newServers, 'old servers');
  const survey = yield* surveyWith(request, settings);
  const findings = yield* together([
    hosts.notEmpty(survey.reached, newServers.isSameCluster),
    hosts.oldServersThatAnswer(newServers.oldServers, ports, survey.reached),
  ]);
  return { survey, findings, choices: { newServers } };
}

function namesToLeaveOut(typed: string, old: OldCluster): string[] {
  const known = unique([...old.settings, ...old.leftOut].flatMap((one) => [one.key, nameToLeaveOut(one)]));
  const unknown = splitList(typed).filter((name) => !known.includes(name));
  const problem = (name: string) =>
    error('invalid-input', `input "leaveOut" names ${name}, which the old servers did not set`, suggest(name, known));
  if (unknown.length) throw new UsageFault(unknown.map(problem));
  return splitList(typed);
}

function fitAll(old: OldCluster, servers: ReachedNode[], asked: string[]) {
  const paths = unique(old.settings.flatMap((one) => pathNamedBy(one) ?? []));
  return together(
    servers.map(function* (server) {
      const absent = paths.length ? yield* findAbsent({ server, paths }) : [];
      return [{ ...server, ...fitSettings(old, server, absent, asked) }];
    }),
  );
}

function describeRecovered(old: OldCluster, servers: FittedServer[], agentToken: boolean): Finding[] {
  const given = [
    ...forAll(servers, ({ settings }) => settings.map(describeSetting)),
    ...(agentToken ? ['agent-token: the one in the snapshot'] : []),
  ];
  const isGiven = (key: string) => key.startsWith('agent-token');
  const left = forAll(servers, ({ leftOut }) => leftOut.filter(({ key }) => !isGiven(key)).map(describeLeftOut));
  const paths = servers.map(({ install }) => recoveredDropIn(install.configFile, install.configDropIns));
  const where = unique(paths).length === 1 ? paths[0] : 'a drop-in under config.yaml.d';
  const evidence = old.servers.map(({ name, addresses }) => [name, ...addresses].join(' '));
  return [
    info('old-servers', 'these are the old servers, which must stay off', 'Nothing.', { evidence }),
    given.length > 0 &&
      info(
        'settings-recovered',
        `their settings go into ${where}`,
        'Nothing. To do without one, a run takes --set leaveOut=NAME.',
        { evidence: given },
      ),
    left.length > 0 &&
      info('settings-left-out', 'these settings of theirs are left out', 'Nothing.', { evidence: left }),
  ].filter((found) => typeof found === 'object');
}
