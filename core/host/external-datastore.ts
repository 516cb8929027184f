// What a `datastore-endpoint` says. Only the kind of database may ever be shown, since its password can be anywhere in it.
import { unescape } from 'node:querystring';
import { unique } from '../text.js';

const KINDS: Record<string, string> = {
  postgres: 'PostgreSQL',
  postgresql: 'PostgreSQL',
  mysql: 'MySQL or MariaDB',
  http: 'etcd',
  https: 'etcd',
  nats: 'NATS',
  sqlite: 'SQLite',
};

/** kine goes by the scheme: https://github.com/k3s-io/kine/blob/master/pkg/endpoint/endpoint.go */
export function kindOfDatastore(endpoint: string): string {
  const scheme = /^(\w+):\/\//.exec(endpoint)?.[1] ?? '';
  return (Object.hasOwn(KINDS, scheme) && KINDS[scheme]) || 'an unknown kind';
}

/** As written and as decoded, since a driver's error may quote either without the rest of the endpoint. */
export function passwordsIn(endpoint: string): string[] {
  const rest = endpoint.replace(/^\w+:\/\//, '');
  // MySQL's form is no URL, and takes any character up to the last @. A parameter may have an @ as well.
  const logins = [/^(.*)@/s, /^([^?]*)@/s].flatMap((upToAt) => upToAt.exec(rest)?.[1] ?? []);
  const written = [
    // NATS takes a token in the user's place.
    ...logins.flatMap((login) => /:(.*)/s.exec(login)?.[1] ?? (endpoint.startsWith('nats:') ? login : [])),
    ...[...rest.matchAll(/[?&]\w*(?:password|passwd|pwd|secret|token)\w*=([^&]*)/gi)].map(([, value = '']) => value),
  ];
  return unique(written.flatMap((one) => [one, unescape(one)])).filter(Boolean);
}
