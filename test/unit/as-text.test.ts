// Host names, paths, tokens and inputs arrive as text, or are refused. test/scenarios/init.test.ts asks real systemd.
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { asTexts } from '../../activities/steps/values.js';
import { discover as observe } from '../../activities/observe/observe.js';
import { Session } from '../../activities/session.js';
import { parseCluster } from '../../core/cluster/cluster-file.js';
import { draftNode, formatDraft, sshProblem } from '../../core/init/draft.js';
import { meetsTarget, overrideFiles } from '../../core/host/join.js';
import { resetCommand } from '../../core/host/commands.js';
import { formatCommand } from '../../core/host/unit-file.js';
import { UsageFault, type Fault } from '../../core/finding.js';
import { bindSteps } from '../../core/runbook/bind.js';
import { resolveInputs } from '../../core/runbook/inputs.js';
import { runJob } from '../../remote/wrapper.js';
import { awkward, runs } from '../support/awkward.js';
import { discover, K3S_UNIT, nodeOf } from './support/hosts.js';
import { SHELLS, testsUnder } from './support/local-host.js';
import { nodesIn, parse as parseRunbook } from './support/plans.js';

const unlessRefused = <T>(read: () => T) => {
  try {
    return read();
  } catch (thrown) {
    if (thrown instanceof UsageFault) return undefined;
    throw thrown;
  }
};

test('a host name is refused, or is harmless to a shell and to ssh', () => {
  fc.assert(
    fc.property(fc.oneof(awkward, fc.domain(), fc.ipV6()), (host) => {
      const text = JSON.stringify({ name: 'prod', servers: [host] });
      const node = unlessRefused(() => parseCluster({ path: 'c', text }, (path) => path))?.cluster.nodes[0];
      if (node) expect([node.host, node.name]).toEqual([expect.stringMatching(/^(?!-)[\w.:-]+$/), host]);
    }),
    runs(200),
  );
});

test('what init takes is what a cluster file gives back', () => {
  const hosts = fc.oneof(fc.domain(), fc.constantFrom('no', 'null', '1e3', '0x10', '::1', '1:2:3', '010'));
  fc.assert(
    fc.property(hosts, awkward, awkward, awkward, (host, name, user, key) => {
      const ssh = Object.fromEntries(
        Object.entries({ user, identityFile: `/${key}` }).filter((pair) => !sshProblem(Object.fromEntries([pair]))),
      );
      const servers = [draftNode({ name, host, ssh }, (problem) => new Error(problem))];
      const text = formatDraft({ name: 'prod', servers, agents: [], findings: [] }, 'schema');
      const { nodes } = parseCluster({ path: 'c', text }, (path) => path).cluster;
      expect(nodes).toEqual([expect.objectContaining({ host, ssh })]);
    }),
    runs(200),
  );
});

test('a token and any flags survive the YAML and the unit of an override', () => {
  fc.assert(
    fc.property(awkward, fc.array(awkward, { maxLength: 3 }), (password, values) => {
      const words = values.flatMap((value) => ['--kubelet-arg', value]);
      const command = formatCommand(['/usr/local/bin/k3s', 'server', '--token=old', ...words]);
      const files = { [K3S_UNIT]: `[Service]\nExecStart=${command}\n` };
      const target = { server: 'https://[2001:db8::11]:6443', token: { password, caHash: '' } };

      const written = overrideFiles(nodeOf(), discover({ files }), target);

      // What YAML 1.1 takes for a line break or cannot print, the service would fold or refuse.
      expect(written[0].text).toMatch(/^[\n -~\u00a0-\u2027]*$/);
      expect(parse(written[0].text, { version: '1.1' })).toEqual({ server: target.server, token: password });
      const after = discover({
        files: { ...files, ...Object.fromEntries(written.map(({ path, text }) => [path, text])) },
      });
      expect(meetsTarget(after.join, target)).toBe(true);
      expect(after.settings.flags.flatMap((flag) => flag.words)).toEqual(words);
    }),
    runs(100),
  );
});

describe.concurrent.each(SHELLS)('under %s', (shell) => {
  const test = testsUnder(shell);
  const job = { action: 'test', order: 1, timeoutMs: 15_000, repeat: 'never', resumedAt: 0 } as const;

  test("inputs reach a runbook's script", async ({ host, expect }) => {
    const runbook = parseRunbook(`version: 1
name: mine
inputs: { a: { type: string }, b: { type: string } }
steps:
  - id: say
    uses: shell
    with: { run: 'printf "%s\\0" "$pair" "$run" >"$HOME/said"', env: { pair: $inputs.a, run: $inputs.b } }`);
    await fc.assert(
      fc.asyncProperty(awkward, awkward, async (a, b) => {
        const [step] = bindSteps(runbook, resolveInputs(runbook.inputs, { a, b }, []), nodesIn(['seed']));
        const env = (await asTexts(new Session(), step.with.env)).map((pair) => pair.join('='));
        await host.run('shell', { run: step.with.run, env, step_dir: host.root });
        expect([host.read('said'), host.has('ran')]).toEqual([`${a}\0${b}\0`, false]);
      }),
      runs(25),
    );
  });

  test('a data directory is found, reset with its token and flags, and kept; or it is refused', async ({
    host,
    expect,
  }) => {
    const unit = host.path('k3s.service');
    const systemctl = `#!/bin/sh\nprintf 'Id=k3s.service\\nFragmentPath=${unit}\\nActiveState=inactive\\n'\n`;
    const binary = `#!/bin/sh\nprintf '%s\\0' "$K3S_TOKEN" "$@" >"$HOME/said"; echo reset\n`;
    host.write({ 'bin/systemctl': systemctl, k3s: binary, fenced: '' }, 0o755);
    const node = nodeOf({ unit: 'k3s', paths: { root: host.root } });
    const session = Object.assign(new Session(), { host: () => host });
    let count = 0;

    await fc.assert(
      fc.asyncProperty(awkward, awkward, awkward, async (folder, password, value) => {
        const relative = `${++count}/${folder}`;
        const dataDir = host.path(relative);
        host.write({
          'k3s.service': `[Service]\nExecStart=${formatCommand([host.path('k3s'), 'server', '--kubelet-arg', value])}\n`,
          'etc/rancher/k3s/config.yaml': JSON.stringify({ 'data-dir': dataDir, token: password }),
          [`${relative}/server/db/etcd/member/wal/0.wal`]: 'old',
        });
        const found = await observe(session, node).catch((thrown: Fault) => thrown);
        if (/[\n\r\u2028]/.test(folder))
          return void expect(found).toMatchObject({ findings: [{ code: 'unusual-path' }] });
        const { install } = found as Exclude<typeof found, Fault>;
        expect(install).toMatchObject({ dataDir, database: 'etcd', join: { token: { password } } });

        const vars = {
          ...resetCommand(install, install.join.token!, `${dataDir}/staged`),
          ...{ data_dir: dataDir, kept_database: `${dataDir}/kept`, kept_credentials: `${dataDir}/credentials` },
          ...{ unit: 'k3s', fence_file: host.path('fenced'), killall: `${dataDir}/killall`, manifests: [] },
          ...{ from: 'staged', holds_snapshot_data: false, member: '', success_phrase: 'reset' },
        };
        const ticket = { state_dir: `${dataDir}/state`, operation: 'op', owner: 'ana', claimed: false };
        const outcome = await runJob(host, ticket, { ...job, step: 'reset', script: 'reset', vars }, () => undefined);

        expect(outcome, outcome.log).toMatchObject({ answer: 'done' });
        const said = host.read('said')!.split('\0');
        expect(said.slice(0, 4)).toEqual([password, 'server', '--kubelet-arg', value]);
        expect(said.at(-2)).toBe(`--cluster-reset-restore-path=${dataDir}/staged`);
        expect([host.read(`${relative}/kept/etcd/member/wal/0.wal`), host.has('ran')]).toEqual(['old', false]);
      }),
      runs(5),
    );
  }, 600_000);

  test('a file is written and read by any name', async ({ host, expect }) => {
    await fc.assert(
      fc.asyncProperty(awkward, awkward, async (name, text) => {
        const path = host.path(`files/${name}/x`);
        await host.run('override', {
          overrides: [],
          remove: [],
          write: [path, text],
          kept_overrides: host.path('kept'),
        });
        expect([readFileSync(path, 'utf8'), host.has('ran')]).toEqual([text, false]);
        expect(await host.run('read-file', { path })).toBe(text);
      }),
      runs(15),
    );
    await expect(host.run('read-file', { path: '--version' })).rejects.toThrow(/No such file/);
  });
});
