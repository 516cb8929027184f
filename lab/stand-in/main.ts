// The stand-in for the rke2 and k3s binaries. Modules load late, so that the short commands start quickly.
import { mkdirSync } from 'node:fs';
import { distro, isRke2, profile } from './host.js';
import { fatal, log } from './log.js';

async function settingsFor(command: 'server' | 'agent' | 'etcd-snapshot', args: string[]) {
  // Like the real programs, it hides its arguments from `ps`.
  process.title = `${distro} ${command}`;
  const { Settings } = await import('./settings.js');
  return new Settings(command, args);
}

async function server(args: string[]): Promise<void> {
  const s = await settingsFor('server', args);
  log('info', `Starting ${distro} ${profile.version} (lab)`);
  const { unpackBinaries } = await import('./pods.js');
  unpackBinaries(s);
  const reset = s.isOn('cluster-reset') ? await import('./reset.js') : undefined;
  await reset?.clearStaticPods(s);
  if (!reset && s.text('cluster-reset-restore-path')) {
    throw new Error('invalid flag use; --cluster-reset required with --cluster-reset-restore-path');
  }
  if (!isRke2 && s.isOn('disable-etcd') && !s.text('server')) {
    throw new Error('invalid flag use; --server is required with --disable-etcd');
  }
  mkdirSync(s.server(), { recursive: true, mode: 0o700 });
  process.chdir(s.server());
  if (!reset) return (await import('./server.js')).runServer(s);
  await reset.runReset(s);
  process.exit(0);
}

async function main([command, ...args]: string[]): Promise<void> {
  if (command === '--version' || command === '-v') {
    console.log(`${distro} version ${profile.version} (0000000)\ngo version go1.24.11`);
  } else if (command === 'server') {
    await server(args);
  } else if (command === 'agent') {
    await (await import('./agent.js')).runAgent(await settingsFor(command, args));
  } else if (command === 'etcd-snapshot' && args[0] === 'save') {
    await (await import('./snapshot-command.js')).requestSnapshot(await settingsFor(command, args.slice(1)));
  } else if (command === 'etcd-snapshot' && args[0] === 'prune') {
    (await import('./prune.js')).pruneSnapshots(await settingsFor(command, args.slice(1)));
  } else if (command === 'token' && args[0] === 'rotate') {
    await (await import('./rotate.js')).rotateToken(await settingsFor('server', args.slice(1)));
  } else if (command === 'certificate' && args[0] === 'rotate-ca') {
    await (await import('./rotate.js')).rotateAuthorities(await settingsFor('server', args.slice(1)));
  } else {
    throw new Error(
      `the lab's ${distro} has only --version, server, agent, etcd-snapshot save and prune, token rotate and certificate rotate-ca`,
    );
  }
}

// Exit 0 proves nothing: an interrupted reset gives it too.
for (const signal of ['SIGTERM', 'SIGINT']) {
  process.on(signal, () => {
    log('info', `Shutdown request received: ${signal}`);
    void import('./pods.js').then(({ stopEmbedded }) => stopEmbedded()).then(() => process.exit(0));
  });
}

main(process.argv.slice(2)).catch(fatal);
