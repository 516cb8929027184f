// The real scripts, on a tmpfs of 64 KiB that only they can see.
import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { diskFull } from '../../core/host/disk-full.js';
import { lines } from '../../core/text.js';
import { LOADER, loaderInput, scriptText, type Vars } from '../../remote/scripts.js';
import { SHELLS, testsUnder, type LocalHost } from './support/local-host.js';

const canMount = spawnSync('unshare', ['-rm', 'true']).status === 0;
const FILL = 'cat /dev/zero >disk/filler 2>/dev/null';

function onSmallDisk(host: LocalHost, script: string, vars: Vars, { before = ':', input = '' } = {}) {
  const steps = `mkdir disk && mount -t tmpfs -o size=64k tmpfs disk || exit
${before}
sh -c "$1" >/dev/null
find disk -type f -size +0 ! -name filler`;
  const { stdout, stderr } = spawnSync('unshare', ['-rm', 'sh', '-c', steps, 'sh', LOADER], {
    cwd: host.root,
    env: { HOME: host.root, PATH: `${host.path('bin')}:/usr/bin:/bin` },
    input: loaderInput(script, vars) + input,
    encoding: 'utf8',
  });
  return { left: lines(stdout), stderr, message: diskFull('cp-1', lines(stderr))?.message };
}

describe.skipIf(!canMount).each(SHELLS)('under %s', (shell) => {
  const test = testsUnder(shell);
  const upload = (host: LocalHost, bytes: number) => ({
    path: host.path('disk/op.new'),
    replaces: host.path('disk/op.'),
    bytes,
  });

  test('an upload that does not fit names its path and size, and leaves nothing', ({ host, expect }) => {
    expect(onSmallDisk(host, 'write-file', upload(host, 102_400), { input: 'x'.repeat(102_400) })).toMatchObject({
      left: [],
      message: expect.stringMatching(/^the disk is full: there is no room for 10[02].* at .*disk\/op.new$/),
    });
  });

  test('an upload takes the room of an earlier try', ({ host, expect }) => {
    const before = 'cat /dev/zero >disk/op.old 2>/dev/null';
    const result = onSmallDisk(host, 'write-file', upload(host, 5), { before, input: 'whole' });
    expect(result).toMatchObject({ left: ['disk/op.new'], stderr: '' });
  });

  test('an upload that is cut off leaves nothing', ({ host, expect }) => {
    const result = onSmallDisk(host, 'write-file', upload(host, 5), { input: 'wh' });
    expect(result).toMatchObject({ left: [], stderr: expect.stringContaining('only a part'), message: undefined });
  });

  test("a copy of the host's own snapshot leaves nothing", ({ host, expect }) => {
    host.write({ source: 'x'.repeat(102_400) });
    const vars = { source: host.path('source'), staged: host.path('disk/op'), part: host.path('disk/op.new') };
    expect(onSmallDisk(host, 'stage', vars)).toMatchObject({ left: [], message: expect.stringContaining(vars.part) });
  });

  const caller = (host: LocalHost) => ({ state_dir: host.path('disk'), operation: 'op', owner: 'ana', claimed: false });
  const job = { step: 'stop', action: 'stop-service', order: 1, repeat: 'unfinished', resumed_at: 0, attempt: 'a' };

  test('a receipt that does not fit is named', ({ host, expect }) => {
    expect(onSmallDisk(host, 'verified', { ...caller(host), step: 'stop' }, { before: FILL })).toMatchObject({
      left: [],
      message: expect.stringMatching(/no room for .* at .*stop\/verified/),
    });
  });

  test('a job that cannot start names the file', ({ host, expect }) => {
    const vars = { ...caller(host), ...job, loader: scriptText('loader') };
    expect(onSmallDisk(host, 'wrapper', vars, { before: FILL }).message).toMatch(/no room for .*loader.sh$/);
  });

  test('a job that could not write its status is put down to the disk', ({ host, expect }) => {
    const before = `d=disk/operations/op/stop; mkdir -p $d; echo a 0 >$d/begun; : >$d/status; ${FILL}`;
    expect(onSmallDisk(host, 'wrapper', { ...caller(host), ...job }, { before }).message).toMatch(/^the disk is full/);
  });
});

test("another host's full disk is not this one's", () => {
  expect(diskFull('cp-1', ['Error from server: write member/snap/db: no space left on device'])).toBeUndefined();
});
