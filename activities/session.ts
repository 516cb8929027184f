import type { Claim } from '../core/host/state-files.js';
import type { RunStanding } from '../core/preflight/observables.js';
import { inspect } from 'node:util';
import type { ClusterNode } from '../core/cluster/cluster-file.js';
import type { Request } from '../core/host/host-facts.js';
import { CAUSE, error, Fault, findingsOf, messageOf, type Finding } from '../core/finding.js';
import type { ReachedNode } from '../core/host/observation.js';
import type { Operation } from '../core/plan/plan.js';
import { describeSecret, Redactor, type SecretRef } from '../core/secrets.js';
import { EtcdLink } from '../remote/etcd-link.js';
import type { Host } from '../remote/host.js';
import { SshConfig } from '../remote/ssh/config.js';
import { SshHost } from '../remote/ssh/host.js';
import type { LoginStage } from '../remote/ssh/login.js';
import type { Catalog } from './catalog.js';
import { readSource } from './source-files.js';

/** One look at a server, for the check of a step. */
export interface Look {
  step: string;
  /** When it began, by `performance.now()`. */
  at: number;
  reached: Promise<ReachedNode | undefined>;
}

/** The servers as the last check that passed saw them. */
export interface Sight {
  id: string;
  /** When it began to look, by `performance.now()`. */
  at: number;
  reached: ReachedNode[];
  /** The nodes whose step has been given it. */
  usedFor: Set<string>;
}

/** What a worker keeps between the activities of one run. Losing it costs only time. */
export class Session {
  readonly redactor = new Redactor();
  /** What each node was last asked for, which is nearly always what is needed next. */
  readonly requests = new Map<string, Request>();
  /** Who hears how far each node's logins have got. */
  readonly onLogin = new Map<string, (stage: LoginStage) => void>();
  /** The names of each node's units of RKE2 and K3s. */
  readonly units = new Map<string, string>();
  readonly looksAhead = new Map<string, Look>();
  lastSight: Sight | undefined;
  /** Whether each receipt that a check has sent was written. */
  readonly receipts = new Map<string, Promise<boolean | undefined>>();
  private readonly hosts = new Map<string, SshHost>();
  private readonly links = new Map<string, EtcdLink>();
  private readonly sshConfig = new SshConfig();

  host(node: ClusterNode): Host {
    const host =
      this.hosts.get(node.name) ??
      new SshHost(node, {
        config: this.sshConfig,
        secret: (ref) => this.secret(ref, node.name),
        onLogin: (stage) => this.onLogin.get(node.name)?.(stage),
      });
    this.hosts.set(node.name, host);
    return host;
  }

  etcd(node: ClusterNode): EtcdLink {
    const link = this.links.get(node.name) ?? new EtcdLink(this.host(node));
    this.links.set(node.name, link);
    return link;
  }

  /** While one server is busy with a step, the others stay ready for its check. */
  keepReady(): void {
    for (const host of this.hosts.values()) host.keepReady();
  }

  /** Frees a connection, so that a thousand agents do not hold a thousand. */
  disconnect(node: string): void {
    this.hosts.get(node)?.close();
  }

  secret(ref: SecretRef, node?: string): Promise<string> {
    try {
      // An editor's line ends and trailing spaces are no part of it.
      const value = 'env' in ref ? process.env[ref.env] : readSource(ref.file).text.replace(/[ \t]*\r?\n/g, '\n');
      if (!value?.trim()) throw new Error('it is unset or empty');
      return Promise.resolve(this.redactor.remember(value.trim()));
    } catch (thrown) {
      const why = messageOf(thrown).replace(`cannot read ${describeSecret(ref)}: `, '');
      const message = `cannot read the secret in ${describeSecret(ref)}: ${why}`;
      const remedy = 'Provide it where the worker runs, then try again.';
      return Promise.reject(new Fault(error('secret-missing', message, remedy, { node }), false, { cause: thrown }));
    }
  }

  /** A finding for each of these secrets that cannot be read. */
  async unreadable(refs: SecretRef[]): Promise<Finding[]> {
    return (await Promise.all(refs.map((ref) => this.secret(ref).then(() => [], findingsOf)))).flat();
  }

  /** Findings pass through here on their way out, so this is also where an unexpected error is logged with its stack. */
  scrub(findings: Finding[]): Finding[] {
    const scrub = (text: string) => this.redactor.scrub(text);
    return findings.map(({ [CAUSE]: cause, ...found }) => {
      if (cause) console.error(scrub(`Unexpected error: ${inspect(cause, { maxStringLength: null })}`));
      return { ...found, message: scrub(found.message), evidence: found.evidence.map(scrub) };
    });
  }

  /** For `catch`, where the work goes on without that result. A Fault is expected, and any other error is logged. */
  readonly passOver = (thrown: unknown): undefined => void this.scrub(findingsOf(thrown));

  /** For when the nodes' names are about to mean other hosts. */
  reset(): void {
    this.close();
    for (const byName of [this.hosts, this.links, this.requests, this.units, this.looksAhead]) byName.clear();
    this.lastSight = undefined;
  }

  /** It connects again if it is used again. */
  close(): void {
    for (const open of [...this.links.values(), ...this.hosts.values()]) open.close();
  }
}

/** What an activity, or a command that needs no Temporal, works with. */
export interface Context {
  session: Session;
  /** The cluster files and runbooks that this worker or command knows. */
  catalog: Catalog;
  /** A private folder for this run's copies of snapshots and databases. */
  scratch: string;
  /** Whether `file://` may name a file on the worker, which is so when the worker is the operator's own. */
  localFiles: boolean;
  /** Says what is being waited for. */
  progress(this: void, text: string): void;
  /** Aborts once nobody wants the result. */
  signal: AbortSignal;
  attempt: number;
  /** What the asker's Temporal knows of the run that holds a claim. Some commands have none to ask. */
  stateOfRun?(this: void, claim: Claim): Promise<RunStanding>;
}

export type OperationContext = Context & { operation: Operation };
