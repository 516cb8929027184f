import fs from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import type { Cluster } from '../core/cluster/cluster-file.js';
import { describeHosts, hostsOf, hostsSchema, shareAServer } from '../core/cluster/ties.js';
import { undefinedOn } from '../core/expected-errors.js';
import { error, Fault, messageOf, UsageFault } from '../core/finding.js';
import { quoted } from '../core/run/command.js';
import { secretRef, type SecretRef } from '../core/secrets.js';
import { replaceFile, replaceWith } from '../remote/system-files.js';
import { readCluster } from './source-files.js';

const recordSchema = z.object({
  version: z.literal(1),
  /** The servers that the name stands for. */
  hosts: hostsSchema,
  /** Schedules stay with their file and their servers when the name moves. */
  schedules: z.object({
    file: z.string().optional(),
    hosts: hostsSchema,
    /** Where the webhook was when that file could last be read. */
    webhook: secretRef.optional(),
  }),
});
type Binding = z.infer<typeof recordSchema>;

/** The names of clusters in a state folder: `NAME.yaml` links to the file, and `NAME.json` lists its servers. */
export class Bindings {
  constructor(private readonly folder: string) {}

  fileOf(name: string): string | undefined {
    const link = `${this.folder}/${name}.yaml`;
    const found = fs.lstatSync(link, { throwIfNoEntry: false });
    return found && (found.isSymbolicLink() ? resolve(this.folder, fs.readlinkSync(link)) : link);
  }

  /** A name that has no record yet, as from an earlier release, stands for the servers that its file lists now. */
  recordOf(name: string, file = this.fileOf(name)): Binding | undefined {
    const path = `${this.folder}/${name}.json`;
    if (fs.existsSync(path)) return parseRecord(path);
    // The command that goes on to use a file that cannot be read says what is wrong with it.
    const hosts = file && undefinedOn([Fault], () => hostsOf(readCluster(file).cluster));
    return hosts ? this.write(name, { hosts, schedules: { file, hosts } }) : undefined;
  }

  /** Gives the name to this file, unless it is another cluster's. Returns whether the name now leads to the file. */
  offer(cluster: Cluster, file: string): boolean {
    const record = this.recordOf(cluster.name);
    if (!record || shareAServer(record.hosts, hostsOf(cluster))) this.bind(cluster, file);
    const bound = this.fileOf(cluster.name);
    return !!bound && fs.existsSync(bound) && fs.realpathSync(bound) === fs.realpathSync(file);
  }

  bind(cluster: Cluster, file: string): void {
    const [{ name }, hosts] = [cluster, hostsOf(cluster)];
    this.write(name, { hosts, schedules: this.recordOf(name)?.schedules ?? { hosts } });
    const link = `${this.folder}/${name}.yaml`;
    if (resolve(file) !== link) replaceWith(link, (draft) => fs.symlinkSync(resolve(file), draft));
  }

  /** For a name that a worker's folder has. It must not go back to another cluster when that worker ends. */
  yieldTo(cluster: Cluster, file: string): void {
    const [{ name }, hosts] = [cluster, hostsOf(cluster)];
    const [record, link] = [this.recordOf(name, this.fileOf(name) ?? file), `${this.folder}/${name}.yaml`];
    if (!record || shareAServer(record.hosts, hosts)) return;
    if (fs.lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink()) fs.rmSync(link);
    this.write(name, { ...record, hosts });
  }

  /** For a cluster that was asked for by name, whose file may have been edited since. */
  confirm(name: string, cluster: Cluster, file: string): void {
    const [record, hosts] = [this.recordOf(name, file), hostsOf(cluster)];
    if (!record) return;
    if (!shareAServer(record.hosts, hosts)) throw this.taken(name, cluster, file);
    if (JSON.stringify(hosts) !== JSON.stringify(record.hosts)) this.write(name, { ...record, hosts });
  }

  bindSchedules(name: string, cluster: Cluster, file: string): void {
    const hosts = hostsOf(cluster);
    const schedules = { file: resolve(file), hosts, webhook: cluster.notify?.url };
    this.write(name, { hosts: this.recordOf(name)?.hosts ?? hosts, schedules });
  }

  rememberWebhook(name: string, file: string, webhook: SecretRef | undefined): void {
    const record = this.recordOf(name, file);
    if (record && JSON.stringify(record.schedules.webhook) !== JSON.stringify(webhook))
      this.write(name, { ...record, schedules: { ...record.schedules, webhook } });
  }

  /** The names that have a record, whether or not their files are still there. */
  recorded(): string[] {
    return fs.readdirSync(this.folder).flatMap((entry) => /^(.+)\.json$/.exec(entry)?.[1] ?? []);
  }

  taken(name: string, cluster: Cluster, file: string): UsageFault {
    const before = describeHosts(this.recordOf(name)?.hosts ?? []);
    const message = `the name ${name} stands for ${before}, and ${file} lists ${describeHosts(hostsOf(cluster))}`;
    const remedy = `If that is another cluster, give it a "name" of its own. If ${name} has moved there: requorum bind -c ${quoted(file)}`;
    return UsageFault.of('name-taken', message, remedy);
  }

  forget(name: string): void {
    for (const ending of ['yaml', 'json']) fs.rmSync(`${this.folder}/${name}.${ending}`, { force: true });
  }

  private write(name: string, content: Omit<Binding, 'version'>): Binding {
    const record = { ...content, version: 1 as const };
    fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    replaceFile(`${this.folder}/${name}.json`, JSON.stringify(record));
    return record;
  }
}

function parseRecord(path: string): Binding {
  try {
    return recordSchema.parse(JSON.parse(fs.readFileSync(path, 'utf8')));
  } catch (thrown) {
    const remedy =
      'If a later release wrote it, use that release. Otherwise check the cluster file, and delete this one.';
    const details = { evidence: [messageOf(thrown).replace(/\s+/g, ' ')] };
    const message = `cannot read ${path}, the record of a name`;
    throw new UsageFault(error('unreadable-file', message, remedy, details), false, { cause: thrown });
  }
}
