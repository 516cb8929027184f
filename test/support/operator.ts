import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { parse, stringify } from 'yaml';
import type { Lab } from '../../dist/lab/index.js';

export const BIN = fileURLToPath(new URL('../../bin/requorum.js', import.meta.url));

export const sets = (inputs: object) =>
  Object.entries(inputs).flatMap(([name, value]) => ['--set', `${name}=${value}`]);

/** One engineer's laptop: a home of its own, and so a Temporal of its own. */
export class Operator {
  readonly dir = mkdtempSync(`${tmpdir()}/requorum-test-`);
  readonly home = `${this.dir}/home`;
  readonly env: Record<string, string | undefined>;
  /** All that its commands have printed. */
  transcript = '';
  private readonly connections = new Map<string, Connection>();
  private files = 0;

  /** `command` is what stands for "requorum". */
  constructor(
    env: Record<string, string> = {},
    private readonly command = [process.execPath, BIN],
  ) {
    const inherited = Object.entries(process.env).filter(([name]) => !/^(TEMPORAL_|AWS_|SSH_AUTH_SOCK)/.test(name));
    this.env = {
      ...Object.fromEntries(inherited),
      AWS_EC2_METADATA_DISABLED: 'true',
      REQUORUM_HOME: this.home,
      ...env,
    };
  }

  start(...args: string[]) {
    const child = spawn(this.command[0]!, [...this.command.slice(1), ...args], {
      env: this.env,
      cwd: this.dir,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const printed = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const) child[name].on('data', (chunk) => (printed[name] += chunk));
    const done = once(child, 'close').then(([code]) => {
      const text = printed.stdout + printed.stderr;
      this.transcript += text;
      return {
        code,
        ...printed,
        text,
        json: args.includes('--json') && printed.stdout ? JSON.parse(printed.stdout) : undefined,
      };
    });
    return { child, printed, done };
  }

  cli(...args: string[]) {
    return this.start(...args).done;
  }

  /** The arguments of a restore that needs no approval from a person. */
  restoreArgs(clusterFile: string, inputs: Record<string, string>) {
    return ['run', 'restore-snapshot', '-c', clusterFile, ...sets(inputs), '--yes', '--json'];
  }

  restore(clusterFile: string, inputs: Record<string, string>) {
    return this.cli(...this.restoreArgs(clusterFile, inputs));
  }

  async status(id: string) {
    return (await this.cli('status', id, '--json')).json;
  }

  write(name: string, content: string | Buffer) {
    writeFileSync(`${this.dir}/${name}`, content);
    return `${this.dir}/${name}`;
  }

  /** A changed copy of the lab's cluster file. */
  clusterFile(lab: Lab, change: (cluster) => void) {
    const cluster = parse(readFileSync(lab.clusterFile, 'utf8'));
    change(cluster);
    return this.write(`cluster-${++this.files}.yaml`, stringify(cluster));
  }

  /** What the embedded service last said about itself. */
  service() {
    const numbers = readdirSync(`${this.home}/service`)
      .filter((name) => name.endsWith('.json'))
      .map((name) => parseInt(name));
    return JSON.parse(readFileSync(`${this.home}/service/${Math.max(...numbers)}.json`, 'utf8'));
  }

  /** As when the laptop is lost: its worker and its Temporal get no chance to tidy up. */
  killService() {
    const { service, temporal } = this.service();
    for (const { pid } of [service, temporal]) process.kill(pid, 'SIGKILL');
  }

  /** With no address, the Temporal that its commands use. */
  temporal(shared = this.env.TEMPORAL_ADDRESS) {
    const address = shared ?? `127.0.0.1:${this.service().ports.grpc}`;
    const pem = !shared && readFileSync(`${this.home}/service/key.pem`);
    const tls = pem && {
      clientCertPair: { crt: pem, key: pem },
      serverRootCACertificate: pem,
      serverNameOverride: 'localhost',
    };
    // A service that has started again may have another port.
    if (!this.connections.has(address)) this.connections.set(address, Connection.lazy({ address, tls }));
    return new Client({ connection: this.connections.get(address) });
  }

  async stop() {
    for (const connection of this.connections.values()) await connection.close();
    await this.cli('serve', '--stop');
    rmSync(this.dir, { recursive: true, force: true });
  }
}

export const errorCodes = (result) =>
  result.json.findings.filter(({ severity }) => severity === 'error').map(({ code }) => code);

export const finding = (result, code: string) => result.json.findings.find((found) => found.code === code);
export const nodesWith = (result, code: string) =>
  result.json.findings.filter((found) => found.code === code).map(({ node }) => node);
