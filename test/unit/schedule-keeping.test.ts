// What schedules keep when their service or their cluster's file goes, and when they go too.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { readCluster } from '../../activities/source-files.js';
import { hasWebhook, webhookOf } from '../../activities/runs/find-cluster.js';
import { goneClusters } from '../../client/gone-clusters.js';
import { loadCluster } from '../../client/targets.js';
import { openBindings, openCatalog, rememberFolders } from '../../worker/home.js';
import { keepSecrets, scheduleSecrets, scheduleSecretsPath } from '../../worker/schedule-secrets.js';

let folder: string;
let clusters: string;
beforeEach(() => {
  folder = mkdtempSync(`${tmpdir()}/requorum-schedules-`);
  mkdirSync((clusters = `${folder}/clusters`));
  vi.stubEnv('REQUORUM_HOME', `${folder}/home`);
  vi.stubEnv('TEMPORAL_ADDRESS', '');
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(folder, { recursive: true });
});

function file(path: string, name: string, more = {}) {
  writeFileSync(path, JSON.stringify({ name, servers: [`${name}.test`], ...more }));
  return path;
}

/** As `schedules apply` leaves it. */
function applied(name: string, where: string, more = {}) {
  const path = file(`${where}/${name}.yaml`, name, more);
  if (where !== clusters) loadCluster(path);
  openBindings().bindSchedules(name, readCluster(path).cluster, path);
  return path;
}

describe('a cluster is gone', () => {
  const gone = (folders: object = { clusters }) => goneClusters(folders).map(({ name }) => name);

  describe.each(['', 'temporal.test:7233'])('with TEMPORAL_ADDRESS=%s', (address) => {
    beforeEach(() => void vi.stubEnv('TEMPORAL_ADDRESS', address));

    test('once its file is deleted, and not while it is broken or has another ending', () => {
      const [deleted, broken, moved] = ['deleted', 'broken', 'moved', 'sound'].map((name) => applied(name, clusters));
      rmSync(deleted);
      writeFileSync(broken, 'servers: [');
      renameSync(moved, `${clusters}/moved.yml`);
      expect(gone()).toEqual(['deleted']);
      rememberFolders({ clusters });
      expect(gone({})).toEqual(['deleted']);
    });

    test('not because another folder lacks it, nor because its own cannot be listed', () => {
      applied('prod', clusters);
      mkdirSync(`${folder}/others`);
      expect(gone({ clusters: `${folder}/others` })).toEqual([]);
      renameSync(clusters, `${folder}/unmounted`);
      expect(gone()).toEqual([]);
    });

    test("when a file that a command was given is deleted or renamed, unless it was one engineer's copy", () => {
      rmSync(applied('deleted', folder));
      file(applied('renamed', folder), 'new');
      expect(gone({})).toEqual(address ? [] : ['deleted', 'renamed']);
    });
  });

  test('not when only the copy is deleted that its name was last given to', () => {
    applied('prod', folder);
    loadCluster(file(`${folder}/copy.yaml`, 'prod'));
    rmSync(`${folder}/copy.yaml`);
    expect(gone({})).toEqual([]);
  });
});

describe('a notice', () => {
  const names = () => ({ catalog: openCatalog({ clusters }), bindings: openBindings() });
  const hook = (env: string) => ({ notify: { url: { env } } });

  test('of a schedule is not silenced by a broken copy that has taken the name', () => {
    applied('prod', folder, hook('PROD'));
    loadCluster(file(`${folder}/copy.yaml`, 'prod'));
    writeFileSync(`${folder}/copy.yaml`, 'servers: [');
    expect([hasWebhook(names(), 'prod'), webhookOf(names(), 'prod', true)]).toEqual([true, { env: 'PROD' }]);
  });

  test('goes to the webhook that a broken or deleted file last named', () => {
    const path = applied('prod', clusters, hook('FIRST'));
    file(path, 'prod', hook('LAST'));
    hasWebhook(names(), 'prod');
    for (const spoil of [() => writeFileSync(path, 'servers: ['), () => rmSync(path)]) {
      spoil();
      expect([hasWebhook(names(), 'prod'), webhookOf(names(), 'prod', true)]).toEqual([true, { env: 'LAST' }]);
    }
  });

  test('does not go to one that was taken out, nor to that of a path in place of a name', () => {
    const path = applied('prod', clusters, hook('FIRST'));
    expect(hasWebhook(names(), '../clusters/prod')).toBe(false);
    file(path, 'prod');
    hasWebhook(names(), 'prod');
    rmSync(path);
    expect(hasWebhook(names(), 'prod')).toBe(false);
  });
});

test('only the named secrets are kept, for the owner alone, and only while a schedule needs them', () => {
  keepSecrets('prod', ['HOOK', 'TOKEN'], { HOOK: 'hook', TOKEN: 'hunter2', UNRELATED: 'x' });
  keepSecrets('staging', ['HOOK'], { HOOK: 'new', TOKEN: 'not-for-prod' });
  expect(scheduleSecrets()).toEqual({ HOOK: 'new', TOKEN: 'hunter2' });
  expect([scheduleSecretsPath(), `${folder}/home`].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o700]);

  keepSecrets('prod', undefined, {});
  expect(scheduleSecrets()).toEqual({ HOOK: 'new' });
  expect(readFileSync(scheduleSecretsPath(), 'utf8')).not.toContain('hunter2');
  keepSecrets('staging', undefined, {});
  expect(existsSync(scheduleSecretsPath())).toBe(false);
});
