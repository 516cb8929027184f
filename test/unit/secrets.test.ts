import { describe, expect, test } from 'vitest';
import { summarise } from '../../core/host/observation.js';
import { withoutSecrets } from '../../core/logs/log-line.js';
import { Redactor } from '../../core/secrets.js';
import { discover, k3s, K3S_CONFIG } from './support/hosts.js';

test.each([
  ['a known secret, each time', ['hunter2\n'], 'a hunter2 b hunter2', 'a [secret] b [secret]'],
  ['one that looks like a pattern', ['a.*$&('], 'abc a.*$&(', 'abc [secret]'],
  ['one inside another', ['hunter2', 'hunter2-agent'], 'hunter2-agent', '[secret]'],
  ['two that overlap', ['abcdef', 'defghi'], '<abcdefghi>', '<[secret]>'],
  ['one that a log line has escaped', ['pass"word'], 'msg="bad pass\\"word"', 'msg="bad [secret]"'],
  ['a full token that was never read', [], `token "K10${'a'.repeat(64)}::server:pw" bad`, 'token "[secret]" bad'],
  ['a full token with a space', ['open sesame'], `K10${'a'.repeat(64)}::server:open sesame.`, '[secret].'],
  ['a password in a URL', [], 'postgres://k3s:pw@db/k3s', 'postgres://k3s:[secret]@db/k3s'],
  ['a known URL whose password has an @', ['mysql://k3s:p@ssword@db'], 'to mysql://k3s:p@ssword@db', 'to [secret]'],
  ['a private key that is cut off', [], 'key: -----BEGIN EC PRIVATE KEY-----\nMHcC', 'key: [secret]'],
  ['nothing for a very short value', ['a', undefined], 'a cluster', 'a cluster'],
])('the redactor hides %s', (_, secrets, text, expected) => {
  const redactor = new Redactor();
  for (const secret of secrets) redactor.remember(secret);
  expect(redactor.scrub(text)).toBe(expected);
});

describe.each([
  ['postgres://k3s:hunter2@db.example.com/k3s', 'hunter2'],
  ['postgres://k3s:hun%40ter2@db.example.com/k3s', 'hun@ter2'],
  ['postgres://k3s:hun/t@er2@db.example.com/k3s', 'hun/t@er2'],
  ['postgres://db.example.com/k3s?user=k3s&password=hunter2&sslmode=require', 'hunter2'],
  ['postgres://k3s@db.example.com/k3s?sslpassword=hunter2', 'hunter2'],
  ['mysql://k3s:hun:t@e?r2@tcp(db.example.com:3306)/k3s', 'hun:t@e?r2'],
  ['k3s:hun:t@er2@unix(/run/mysqld.sock)/k3s', 'hun:t@er2'],
  ['https://root:hunter2@etcd.example.com:2379', 'hunter2'],
])('the password of %s', (endpoint, password) => {
  const PART = /hun|r2/;

  test('is hidden in a log, where nothing is known of the host', () => {
    expect(withoutSecrets(`creating storage endpoint: cannot open "${endpoint}"`)).not.toMatch(PART);
  });

  test("is hidden when it is quoted alone, and is not in the node's summary", () => {
    const install = discover(k3s([], { [K3S_CONFIG]: JSON.stringify({ 'datastore-endpoint': endpoint }) }));
    const redactor = new Redactor();
    for (const secret of install.settings.secrets()) redactor.remember(secret);
    expect(redactor.scrub(`denied with ${password}.`)).toBe('denied with [secret].');
    expect(JSON.stringify(summarise('cp-1', install))).not.toMatch(PART);
  });
});

test('the part of a password that Go takes for a port is hidden', () => {
  const line = 'parse \\"postgres://k3s:hunter#2@db/k3s\\": invalid port \\":hunter\\" after host';
  expect(withoutSecrets(line)).not.toContain('hunter');
});
