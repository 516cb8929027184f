// A person who has only the Temporal UI.
import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startLab, waitFor } from '../../dist/lab/index.js';
import { lacksChromium, openBrowser } from '../support/browser.js';
import { expectRestored, incident, property } from '../support/cluster.js';
import { Operator } from '../support/operator.js';
import { TemporalUi } from '../support/temporal-ui.js';

// Were they rendered, the tag would vanish and the rest would become links and bold type.
const LOG_LINE = 'mkdir <data-dir>/server/db: no space left on device; see [disks](/disks)';
const REASON = '\n```\n<a href="/x">freed</a> **all** of it';

describe.skipIf(lacksChromium('the restore from the Temporal UI'))('the Temporal UI', () => {
  test('a person starts a restore, approves it, learns why it is blocked, and resumes it', async () => {
    const operator = new Operator();
    onTestFinished(() => operator.stop());
    const service = operator.start('serve', '--clusters', operator.dir);
    const browser = await openBrowser();
    const { page } = browser;
    const ui = new TemporalUi(page);
    onTestFinished(() => ui.screenshot('last').finally(browser.close));

    // The UI loads while the lab starts.
    const starting = startLab({ distro: 'k3s', servers: 2 });
    onTestFinished(() => starting.then((lab) => lab.stop()));
    const address = waitFor('the service', () => /UI is at (\S+)/.exec(service.printed.stdout)?.[1]);
    const [lab] = await Promise.all([starting, address.then((url) => page.goto(url))]);
    const [seed, peer] = lab.servers;
    operator.write('lab.yaml', readFileSync(lab.clusterFile));
    const event = await incident(lab, seed);
    const pid = await property(seed, 'MainPID');

    await ui.start('lab-restore', 'restore-snapshot', { cluster: 'lab', inputs: { snapshot: 'latest' } });
    await ui.tab('User Metadata');

    const plan = await ui.detailsOnce('Waiting for your approval');
    await ui.screenshot('approval', 2000);
    expect(plan).toContain(event.snapshot.name);
    expect(plan).toMatch(/^.{0,300}"confirm": "".{0,50}What is lost - The snapshot is .* old/);
    expect(plan).toMatch(/stop cp-1, cp-2 .* reset cp-1 .* rejoin cp-2 .*etcd: voter/);

    expect(await ui.chooseUpdate('approve')).toContain('"confirm"');
    await ui.submit({ by: 'alice', reason: 'bad deploy', confirm: 'prod' });
    await ui.dialog.getByText(`set "confirm" to the cluster's name`).first().waitFor();
    await ui.screenshot('wrong-name');
    expect(await property(seed, 'MainPID')).toBe(pid);

    // The running service is not affected; its next start is.
    const binary = peer.path('/usr/local/bin/k3s');
    const sound = await peer.readFile(binary);
    const crash = `[ "$1" != server ] || { echo 'level=fatal msg="${LOG_LINE}"' >&2; exit 1; }`;
    await peer.writeFile(
      binary,
      sound.toString().replace('\n', () => `\n${crash}\n`),
    );
    await ui.submit({ by: 'alice', reason: 'bad deploy', confirm: 'lab' });
    await ui.dialog.waitFor({ state: 'hidden' });

    const blocked = await ui.detailsOnce('Blocked');
    await ui.screenshot('blocked-run', 1600);
    expect(blocked).toMatch(/step \d+ of \d+: rejoin error \[crash-loop\] cp-2: k3s keeps restarting/);
    expect(blocked).toContain('journalctl -u k3s');
    expect(blocked).toMatch(/done killall cp-1, cp-2 etcd: cp-1 down, cp-2 down verified: etcd down/);
    expect(blocked).toMatch(/done restart cp-1 etcd: cp-1 leader, cp-2 down verified: .*etcd sole-voter/);
    expect(blocked).toMatch(/FAILED rejoin cp-2 etcd: cp-1 leader, cp-2 down .*etcd voter on cp-2 .*pending verify/);
    expect(blocked.replaceAll(' | ', ' ')).toContain(LOG_LINE);
    expect(await ui.details.locator('data-dir, a').count()).toBe(0);
    expect(await seed.members()).toHaveLength(1);

    const { workflow } = operator.temporal();
    const query = "RequorumCluster = 'lab' AND RequorumState = 'blocked'";
    await expect.poll(() => workflow.count(query), { timeout: 10_000 }).toMatchObject({ count: 1 });
    await ui.tab('Timeline');
    for (const label of ['after restart cp-1', 'BLOCKED: see the User Metadata tab'])
      await page.getByText(label).filter({ visible: true }).first().waitFor();
    await ui.screenshot('timeline', 1500);
    await ui.tab('User Metadata');

    await peer.writeFile(binary, sound);
    await ui.chooseUpdate('resume');
    await ui.submit({ by: 'bob', reason: REASON });
    await ui.dialog.waitFor({ state: 'hidden' });

    const done = await ui.detailsOnce('Succeeded');
    await ui.screenshot('succeeded', 2600);
    await expectRestored(lab, event);
    expect(done).toMatch(/done verify etcd: cp-1 \w+, cp-2 \w+ verified: .*data identical/);
    expect(done).toMatch(/approve by alice: bad deploy .* resume by bob: ''' <a href="\/x">freed<\/a> \*\*all\*\*/);
    expect(browser.outside).toEqual([]);
  });
});
