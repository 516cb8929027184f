// Walks one restore from barrier to barrier, and injects its fault at each.
import type { Lab } from '../../../dist/lab/index.js';
import { Barrier } from '../../support/barriers.js';
import type { Engineer } from './engineer.js';
import { inject } from './faults.js';
import type { Restore } from './matrix.js';
import { ASKED, type Point } from './points.js';
import type { Service } from './service.js';

interface Scene {
  restore: Restore;
  lab: Lab;
  service: Service;
  engineer: Engineer;
}

const isDone = (run, step: string) => run.steps.some(({ id, state }) => id === step && state === 'done');

/** Starts the restore and sees it to its end. Returns the points at which a fault was injected. */
export async function restoreUnderFaults(scene: Scene, points: Point[], snapshot: string): Promise<Point[]> {
  const { restore, lab, engineer } = scene;
  const barriers = await Promise.all(points.map(({ host, when }) => when && new Barrier(host, when).arm()));
  await engineer.start(lab.clusterFile, { snapshot, seed: restore.seed });

  const struck: Point[] = [];
  for (const [index, point] of points.entries()) {
    const barrier = barriers[index] || (await approvalBarrier(scene, point));
    if (barrier) await engineer.attend(`${point.step} on ${point.host.name}`, () => barrier.isHolding());
    await strike(scene, point, barrier);
    struck.push(point);
    if (point.step === 'approve') engineer.approves = true;
  }
  await engineer.attend('its end', (run) => run?.state === 'succeeded');
  return struck;
}

/** Before the approval the run waits by itself. Later, one of the worker's commands on the host is held. */
async function approvalBarrier({ restore: { timing }, engineer }: Scene, { host }: Point) {
  await engineer.attend('the approval', (run) => run?.state === 'awaiting-approval');
  if (timing === 'before') return undefined;

  const nextCommand = () => new Barrier(host, ASKED).arm();
  // The first comes from the second preflight.
  let barrier = await nextCommand();
  engineer.approves = true;
  while (timing === 'after') {
    const held = barrier;
    let run;
    await engineer.attend(
      'the end of the approval',
      async () => (await held.isHolding()) && (run = await engineer.look()),
    );
    if (isDone(run, 'approve')) break;
    barrier = await nextCommand();
    await held.release();
  }
  return barrier;
}

async function strike({ restore: { fault }, lab, service, engineer }: Scene, point: Point, barrier?: Barrier) {
  const { step, host } = point;
  const cutsPower = fault === 'power-cycle the host';
  const outage = await inject(fault, lab, service, host);
  engineer.noteFault();

  // A job that is half way stays there until a worker asks after it, which must then reattach. The rest go on alone.
  const asked = point.holdsJob && !cutsPower && (await new Barrier(host, `runs 'flock -sn *' && ! in_unit`).arm());
  if (!asked && !cutsPower) await barrier?.release();
  // A run that waits for approval calls on no host.
  if (barrier) await engineer.watch(`the worker to miss ${host.name} at ${step}`, outage.wasFelt);
  await outage.mend();

  if (asked) {
    await engineer.attend(`asking after ${step} on ${host.name}`, () => asked.isHolding());
    await asked.release();
  }
  await barrier?.release();
}
