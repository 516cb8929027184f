// Judges a cluster by its hosts and etcd alone. It imports nothing from the product, and reads a plan as a person does.
import { setTimeout as sleep } from 'node:timers/promises';
import type { LabHost } from '../../../dist/lab/index.js';

const PREFIX = '/acknowledged/';
const PAUSE_MS = 1000;
const QUICKLY = ['--dial-timeout=2s', '--command-timeout=2s'];
/** No lab takes this many writes, so a revision that is this far ahead is that of a rebuilt cluster. */
const JUMP = 1_000_000;

interface Write {
  key: string;
  at: number;
  /** How often the cluster had been rebuilt. A plan answers for one rebuild, and not for what is written after it. */
  rebuilds: number;
}

export interface ApprovedPlan {
  operation: string;
  /** As it was printed. */
  text: string;
  /** Whether the product proposed it, and not the operator. */
  isAdvised: boolean;
}

const isOnSqlite = async (host: LabHost) => (await host.datastore()) === 'sqlite';

/** Asks whichever datastore the host has now. */
const ask = async (host: LabHost, ...args: string[]) =>
  ((await isOnSqlite(host)) ? host.sqlite : host).etcdctl(...QUICKLY, ...args);

export class Judge {
  readonly writes: Write[] = [];
  private readonly listed: ((write: Write) => boolean)[] = [];
  private readonly rebuildsBefore = new Map<string, number>();
  private attempts = 0;
  private rebuilds = 0;
  private revision?: number;

  /** Throws unless that host's member acknowledges it. One at a time. */
  async write(host: LabHost): Promise<string> {
    const key = `${PREFIX}${String(++this.attempts).padStart(6, '0')}`;
    const { revision } = JSON.parse(await ask(host, 'put', key, 'x', '-w', 'json')).header;
    if (this.revision && (revision <= this.revision || revision > this.revision + JUMP)) this.rebuilds++;
    this.revision = revision;
    this.writes.push({ key, at: Date.now(), rebuilds: this.rebuilds });
    return key;
  }

  /** Writes to each server in turn, until the returned function is called. */
  keepWriting(servers: LabHost[]) {
    let stopped = false;
    const loop = (async () => {
      for (let turn = 0; !stopped; turn++, await sleep(PAUSE_MS))
        await this.write(servers[turn % servers.length]).catch(() => undefined);
    })();
    return () => ((stopped = true), loop);
  }

  /** Notes what the plan lists as lost. Advice may never give up a write that a server which is on still has. */
  async approve({ operation, text, isAdvised }: ApprovedPlan, servers: LabHost[]) {
    const [now, rebuilds] = [Date.now(), this.rebuilds];
    if (!this.rebuildsBefore.has(operation)) this.rebuildsBefore.set(operation, rebuilds);
    const lists: ((write: Write) => boolean)[] = [];

    const [, date] = /every change to the cluster since (\S+) is lost/i.exec(text) ?? [];
    const since = date ? Date.parse(date) : /after the snapshot that this run saves is lost/.test(text) && now;
    if (since) lists.push((write) => write.at >= since && write.rebuilds <= rebuilds);

    const [, undone] = /since operation (\S+) moved its data is set aside/.exec(text) ?? [];
    const before = this.rebuildsBefore.get(undone);
    if (before !== undefined)
      lists.push((write) => write.rebuilds > before && write.rebuilds <= Math.max(rebuilds, before + 1));

    const seed = servers.find(({ name }) => name === /^ +seed +(\S+)/m.exec(text)?.[1]);
    if (seed?.isOn && /Writes that had not reached/.test(text)) {
      const reached = await keysOnDisk(seed, undone ? '' : 'etcd');
      lists.push((write) => write.at <= now && !reached.includes(write.key));
    }

    const asked = isAdvised && lists.length ? servers.filter(({ isOn }) => isOn) : [];
    const atHand = (await Promise.all(asked.map((host) => keysOnDisk(host, 'etcd')))).flat();
    this.listed.push((write) => lists.some((says) => says(write)) && !atHand.includes(write.key));
  }

  /** `mayStayOut` are the servers that the operator has meant to remove. */
  async verdict(servers: LabHost[], mayStayOut: LabHost[] = [], patienceMs = 20_000) {
    const deadline = Date.now() + patienceMs;
    let found = await examine(servers, mayStayOut);
    // An election may fall into any one look.
    while (found.complaints.length && Date.now() < deadline)
      found = await sleep(1000).then(() => examine(servers, mayStayOut));
    const gone = found.members.length ? this.writes.filter(({ key }) => !found.keys.includes(key)) : [];
    const lost = gone.filter((write) => !this.listed.some((says) => says(write))).map(({ key }) => key);
    if (lost.length) found.complaints.push(`writes are lost that no plan listed: ${lost.join(' ')}`);
    return found;
  }
}

/** In the database and its log, whether etcd runs or not. */
async function keysOnDisk(host: LabHost, folder: string) {
  const script = `LC_ALL=C grep -rhoaE '${PREFIX}[0-9]{6}' ${host.dataDir}/server/db/${folder} | sort -u`;
  // A fault may take the host away meanwhile, and its data with it.
  return (await host.sh(script, { check: false })).stdout.split('\n');
}

async function viewOf(host: LabHost) {
  // A linearizable read needs a leader, and shows that the member has caught up with it.
  const keys = (await ask(host, 'get', PREFIX, '--prefix', '--keys-only')).split(/\s+/).filter(Boolean);
  // A server on SQLite is a cluster by itself.
  if (await isOnSqlite(host)) return { host, keys, leader: host.name, members: [] };
  const leader = /"leader":(\d+)/.exec(await host.etcdctl('endpoint', 'status', '-w', 'json'))![1];
  return { host, keys, leader, members: await host.members() };
}

async function examine(servers: LabHost[], mayStayOut: LabHost[]) {
  const on = servers.filter(({ isOn }) => isOn);
  const views = (await Promise.all(on.map((host) => viewOf(host).catch(() => [])))).flat();
  const members = views.map(({ host }) => host);
  if (!views.length) return { members, keys: [], complaints: ['no cluster serves'] };

  const [first] = views;
  const differ = (part: string) => views.some((view) => JSON.stringify(view[part]) !== JSON.stringify(first[part]));
  const serves = (url: string) => members.some(({ address }) => new URL(url).hostname === address);
  const complaints = [
    (differ('members') || differ('leader')) && 'more than one cluster serves',
    differ('keys') && "the members' data differs",
    ...first.members.map(
      ({ name, isLearner, peerURLs }) => (isLearner || !peerURLs.every(serves)) && `member ${name} does not serve`,
    ),
  ];
  for (const host of on) {
    const fails = async (script: string) => (await host.sh(script, { check: false })).code !== 0;
    const isFenced = !(await fails(`test -e ${host.path('/etc/requorum/fenced')}`));
    const says = (what: string) => `${host.name} ${what}`;
    if (!members.includes(host)) {
      complaints.push(!(mayStayOut.includes(host) && isFenced) && says('is on, and does not serve'));
      continue;
    }
    const probe = ['create', 'configmap', `judged-${Date.now()}`, '--request-timeout=5s'];
    complaints.push(
      isFenced && says('would not start again'),
      (await fails(`systemctl is-active ${host.unit}`)) && says('is not active'),
      (await fails(`test ! -e ${host.path('/var/lib/requorum/claim')}`)) && says('is still claimed'),
      await host.kubectl(...probe).then(
        () => false,
        () => says('takes no write through its API server'),
      ),
    );
  }
  return { members, keys: first.keys, complaints: complaints.filter((one) => typeof one === 'string') };
}
