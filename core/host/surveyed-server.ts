import { parseCertificate } from './certificate.js';
import { settingForEtcd } from './datastore.js';
import { DISTROS } from './distro.js';
import type { Install } from './install.js';
import { storedMembers, type NamedPeer } from '../cluster/members.js';
import type { SeenNode } from './observation.js';
import { nodePassword } from '../cluster/passwords.js';
import { preparationOf } from './preparation.js';
import { quotaOf } from './quota.js';
import { fingerprint } from '../cluster/token.js';
import { etcdOf } from './versions.js';
import { lines } from '../text.js';

/** What preflight knows of a server beyond an ordinary observation. Free of secrets. */
export interface SurveyedServer extends ReturnType<typeof surveyed> {
  /** The members that its etcd lists now, if it answers at all. */
  liveMembers: NamedPeer[] | undefined;
  /** The members in its database, if its etcd lists none and that can be read. */
  storedMembers?: NamedPeer[] | undefined;
}

/** From the records of survey.sh. */
export function surveyed(seen: SeenNode, install: Install, records: ReadonlyMap<string, string>, now: number) {
  const fact = (name: string) => records.get(name) ?? '';
  const available = /\s(\d+)\s+(\d+%|-)\s/.exec(fact('disk'))?.[1];
  const version = /\bv\d+\.\d+\.\d+\S*/.exec(fact('version'))?.[0];
  return {
    ...seen,
    version,
    /** The minor version of the etcd that it would start. */
    etcdVersion: etcdOf(version, install.settings.get('etcd-image')),
    /** Whether that version comes from `etcd-image`, and not from its release. */
    pinsEtcd: !!install.settings.get('etcd-image'),
    freeBytes: available ? Number(available) * 1024 : undefined,
    /** Mount points at or under the data directory, relative to it. */
    mounts: mountsUnder(fact('data-dir').trim() || install.dataDir, fact('mounts')),
    /** Whether its state.db is a symbolic link, which has its log beside what it leads to. */
    linksSqlite: records.has('links') || undefined,
    reachesSockets: records.has('socket-relays') ? !!fact('socket-relays') : undefined,
    /** The setting of its own with which K3s would not start on SQLite. */
    startsEtcd: settingForEtcd(install.own.settings),
    critical: criticalSettings(install),
    /** The members that its etcd was last started with, and those of which its stopped database has a trace. */
    formerMembers: [...install.initialCluster, ...storedMembers(lines(fact('members')))],
    /** The databases that resets and wipes have moved aside there, the latest first. */
    keptDatabases: lines(fact('kept-databases')),
    databaseBytes: Number(fact('database-bytes')),
    quota: quotaOf(install),
    /** Whether its database is the one that a restore made. */
    wasRestored: [...fact('origin').matchAll(/etcd-old-(\d+)/g)].some(
      ([, at]) => Math.abs(parseInt(fact('origin')) - Number(at)) < 900,
    ),
    isDisabled: install.status.UnitFileState === 'disabled',
    /** How long the unit's process has run. */
    uptimeMs: uptimeOf(fact('process')),
    /** Its clock, less the worker's. */
    clockOffsetMs: parseInt(fact('clock')) * 1000 - now,
    /** The certificate that expires first. */
    certificate: [...fact('certificates').matchAll(/^==> (.*) <==\n([^]*?-----END CERTIFICATE-----)/gm)]
      .map(([, path = '', pem = '']) => ({ path, expiresAt: expiryOf(pem) }))
      .sort((a, b) => a.expiresAt - b.expiresAt)
      .find(({ expiresAt }) => expiresAt < Infinity),
    /** The hardening measures that can deny etcd access to its files. */
    hardening: hardeningOf(install, fact('hardening')),
    preparation: preparationOf(install, version, fact),
  };
}

/** From /proc/uptime and /proc/PID/stat, whose 22nd field is the start in hundredths of a second since boot. */
export function uptimeOf(files: string): number | undefined {
  const [, uptime, started] = /^([\d.]+) .*\n.*\)(?: \S+){19} (\d+)/.exec(files) ?? [];
  return started ? Number(uptime) * 1000 - Number(started) * 10 : undefined;
}

/** Infinity for what is not a certificate. */
export function expiryOf(pem: string): number {
  const certificate = parseCertificate(pem);
  return certificate ? Date.parse(certificate.validTo) : Infinity;
}

function hardeningOf({ distro, settings }: Install, answers: string): string[] {
  const profile = settings.get('profile');
  return [
    profile && `profile: ${profile}`,
    // Only an etcd in a pod is confined.
    DISTROS[distro].staticPods.includes('etcd') && /^Enforcing/m.test(answers) && 'SELinux is enforcing',
  ].filter((line) => typeof line === 'string');
}

export function criticalSettings({ distro, settings, agentToken }: Install): Record<string, string> {
  const values = Object.entries(DISTROS[distro].critical).map(([key, fallback]) => {
    const [, component] = key.split('disable: ');
    if (component) return [key, String(settings.list('disable').includes(component))] as const;
    if (fallback === 'false') return [key, String(settings.enabled(key))] as const;
    const value = key.endsWith('-cidr') ? settings.list(key).join() : settings.get(key);
    return [key, value || fallback] as const;
  });
  const critical = Object.fromEntries(values);
  const tenthAddress = (critical['service-cidr'] ?? '').replace(/\.0\/\d+/g, '.10').replace(/::\/\d+/g, '::a');
  return {
    distribution: distro,
    ...critical,
    'cluster-dns': settings.list('cluster-dns').join() || tenthAddress,
    'agent-token': agentToken ? `#${fingerprint(nodePassword(agentToken))}` : 'unset',
  };
}

/** A mount point in /proc/self/mounts has its spaces in octal. */
export function mountsUnder(dataDir: string, table: string): string[] {
  return lines(table)
    .map((line) =>
      (line.split(' ')[1] ?? '').replace(/\\(\d{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8))),
    )
    .filter((point) => point === dataDir || point.startsWith(`${dataDir}/`))
    .map((point) => point.slice(dataDir.length + 1) || '.');
}
