import type { StoredNode } from '../../../core/snapshots/copies.js';

/** A server's Node in a snapshot. `args` are the words of its annotation. */
export const oldServer = (n: number, args: string, env = {}): StoredNode => ({
  ...{ name: `old-${n}`, version: 'v1.31.4+rke2r1', createdAt: 0, isEtcd: true, asksRemoval: false, isServer: true },
  ...{ addresses: [`203.0.113.${n}`], aliases: [`old-${n}`] },
  configuration: {
    distro: 'rke2',
    args: JSON.stringify(['server', ...args.split(' ').filter(Boolean)]),
    env: JSON.stringify(env),
  },
});
