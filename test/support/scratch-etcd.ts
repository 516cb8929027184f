import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { waitFor } from '../../dist/lab/index.js';
import { findEtcd } from '../../dist/worker/etcd-programs.js';

/** A folder for REQUORUM_ETCD. While held, its real etcd runs on a socket that the drill does not look for. */
export async function holdableEtcd(folder: string) {
  const { etcd, restorer } = await findEtcd(undefined, console.error);
  mkdirSync(folder);
  symlinkSync(restorer, `${folder}/${basename(restorer)}`);
  writeFileSync(
    `${folder}/etcd`,
    `#!/bin/sh
     [ "$1" != --version ] && [ -e ${folder}/hold ] || exec ${etcd} "$@"
     echo $$ "$PWD" "$@" >${folder}/next && /bin/mv ${folder}/next ${folder}/held
     exec ${etcd} "$@" --listen-client-urls=unix://elsewhere:0`,
    { mode: 0o755 },
  );
  return {
    folder,
    hold: () => writeFileSync(`${folder}/hold`, ''),
    /** Waits for one to listen. The next is not held. */
    async held() {
      const line = await waitFor('a scratch etcd', () => readFileSync(`${folder}/held`, 'utf8'));
      for (const name of ['hold', 'held']) rmSync(`${folder}/${name}`);
      const [pid, sockets] = line.split(' ');
      await waitFor('its socket', () => existsSync(`${sockets}/elsewhere:0`));
      const isAlive = () => existsSync(`/proc/${pid}/fd/0`);
      return { pid, sockets, dataDir: /--data-dir=(\S+)/.exec(line)![1], isAlive };
    },
  };
}
