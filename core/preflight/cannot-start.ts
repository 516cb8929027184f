// What keeps a service from starting on a host, above all on a new one. See pkg/cli/cmds/profile_linux.go in RKE2.
import { DISTROS } from '../host/distro.js';
import { hasChange, isAtLeast } from '../host/versions.js';
import { error, warning, type Finding } from '../finding.js';
import type { SurveyedServer } from '../host/surveyed-server.js';

/** The reasons why these servers would not start. The others show how the cluster's hosts are usually prepared. */
export const cannotStart = (starting: SurveyedServer[], all: SurveyedServer[]): Finding[] =>
  starting.flatMap((server) => [...unknownProfile(server), ...unprepared(server), ...missingImages(server, all)]);

function profilesOf(version: string): string[] {
  if (!isAtLeast(version, '1.25')) return ['cis-1.6', 'cis-1.5'];
  return [
    hasChange(version, ['1.25.15', '1.26.10', '1.27.7', '1.28.2']) && 'cis',
    !isAtLeast(version, '1.30') && 'cis-1.23',
    hasChange(version, ['1.30.14', '1.31.10', '1.32.6', '1.33.2']) && 'etcd',
  ].filter((name) => name !== false);
}

function unknownProfile({ name: node, version, preparation: { profile } }: SurveyedServer): Finding[] {
  if (!profile || !version || profilesOf(version).includes(profile)) return [];
  const message = `${version} does not know the profile "${profile}", so it would not start`;
  return [error('unknown-profile', message, `Set "profile" to ${profilesOf(version).join(' or ')}.`, { node })];
}

/** The kubelet sets these itself, unless it is told to protect the kernel's defaults. Then it ends if one differs. */
const SYSCTLS = {
  'vm.overcommit_memory': '1',
  'vm.panic_on_oom': '0',
  'kernel.panic': '10',
  'kernel.panic_on_oops': '1',
  'kernel.keys.root_maxkeys': '1000000',
  'kernel.keys.root_maxbytes': '25000000',
};

function unprepared({ name: node, runsKubelet, preparation }: SurveyedServer): Finding[] {
  const { profile, protectsKernel, kubeletProtectsKernel, etcdAccounts, sysctls } = preparation;
  const isCis = !!profile?.startsWith('cis');
  const setting = isCis ? `profile: ${profile}` : 'protect-kernel-defaults';
  const findings: Finding[] = [];
  const refuse = (message: string, remedy: string, evidence: string[] = []) =>
    findings.push(error('host-unprepared', `${message}, so it would not start`, remedy, { node, evidence }));

  const lacking = ['user', 'group'].filter((account) => profile && !etcdAccounts.includes(account));
  if (lacking.length) {
    const remedy = 'Create them in /etc/passwd and /etc/group: "useradd -r -s /sbin/nologin -M -U etcd" makes both.';
    refuse(`it has "profile: ${profile}", but no local ${lacking.join(' and ')} "etcd"`, remedy);
  }
  if (isCis && protectsKernel === false)
    refuse(`it has "${setting}", but protect-kernel-defaults is off`, 'Remove that setting.');

  // RKE2 itself checks the first four.
  const needed = Object.entries(SYSCTLS).filter(([name]) =>
    runsKubelet ? isCis || protectsKernel || kubeletProtectsKernel : isCis && !name.startsWith('kernel.keys'),
  );
  const wrong = needed.filter(([name, value]) => (sysctls[name] ?? value) !== value);
  if (wrong.length) {
    refuse(
      `it has "${setting}", but not the kernel parameters for that`,
      `Run "sysctl -w ${wrong.map((pair) => pair.join('=')).join(' ')}" there, and put the same in /etc/sysctl.d.`,
      wrong.map(([name, value]) => `${name} is ${sysctls[name]}, and must be ${value}`),
    );
  }
  const unread = needed.map(([name]) => name).filter((name) => !sysctls[name]);
  if (unread.length) {
    const message = `the kernel parameters for "${setting}" could not be read`;
    findings.push(warning('not-checked', message, 'Check them with sysctl.', { node, evidence: unread }));
  }
  return findings;
}

/** Only a pull would show that a registry can be reached. But servers that do without one suggest that it cannot. */
function missingImages(server: SurveyedServer, all: SurveyedServer[]): Finding[] {
  const { name: node, distro, dataDir, runsKubelet, preparation } = server;
  if (preparation.hasImages || preparation.imageSources.length || !runsKubelet) return [];
  // K3s has etcd and the API server in its own program.
  const needsThemToStart = DISTROS[distro].staticPods.length > 0;
  const evidence = all.flatMap(({ name, preparation: { imageSources } }) =>
    imageSources.slice(0, 2).map((source) => `${name}: ${source}`),
  );
  if (preparation.hasOldArchives) evidence.push(`${node}: archives from before its upgrade`);
  const remedy = `If it cannot reach docker.io, put the image archives of its release in ${dataDir}/agent/images, or give it a registries.yaml.`;
  if (evidence.length) {
    const message = `the cluster seems to be air-gapped, and it has no images for its release, so ${needsThemToStart ? 'its etcd' : 'its pods'} would not start`;
    return [error('images-missing', message, remedy, { node, evidence })];
  }
  const message = 'it has yet to pull the images of its release, and whether it can is not checked';
  return needsThemToStart ? [warning('not-checked', message, remedy, { node })] : [];
}

/** A cluster runs at the version of its oldest member, and admits no older one. A seed alone raises it to its own. */
export function etcdOlderThanCluster(joining: SurveyedServer[], members: SurveyedServer[]): Finding[] {
  const others = members.filter(({ runsEtcd }) => runsEtcd);
  return joining.flatMap(({ name: node, runsEtcd, etcdVersion: own }) => {
    if (!runsEtcd || !own || !others.length) return [];
    if (!others.every(({ etcdVersion }) => etcdVersion && !isAtLeast(own, etcdVersion))) return [];
    return error(
      'etcd-versions-differ',
      `its etcd ${own} is older than that of the cluster that it would join, which would turn it away`,
      'Install the newer release there without starting it. For a restore, a seed with the older etcd will do too.',
      { node, evidence: others.map(({ name, version, etcdVersion }) => `${name}: etcd ${etcdVersion}, in ${version}`) },
    );
  });
}
