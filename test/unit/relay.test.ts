import { once } from 'node:events';
import { createServer } from 'node:net';
import { LOADER, loaderInput, START_OF_OUTPUT } from '../../remote/scripts.js';
import { testsUnder } from './support/local-host.js';

testsUnder('dash').for(['relay', 'relay-socket'])(
  '%s carries bytes both ways',
  async (script, { host, expect, onTestFinished }) => {
    const socket = host.path('echo.sock');
    const server = createServer((link) => link.on('data', (bytes) => link.end(`heard ${bytes}`)));
    onTestFinished(() => void server.close());
    await once(server.listen(script === 'relay' ? { host: '127.0.0.1', port: 0 } : socket), 'listening');

    const child = host.spawn('bin/sh', ['-c', LOADER]);
    let output = '';
    child.stdout.on('data', (bytes) => (output += bytes));
    child.stdin.write(loaderInput(script, { socket, host: '127.0.0.1', port: server.address().port ?? 0, seconds: 5 }));
    while (output !== START_OF_OUTPUT.repeat(2)) await once(child.stdout, 'data');
    child.stdin.write('hello');
    await once(child.stdout, 'end');
    expect(output).toBe(`${START_OF_OUTPUT.repeat(2)}heard hello`);
  },
);
