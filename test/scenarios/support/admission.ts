// An admission webhook on loopback, which refuses or holds the requests that a test chooses.
import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { waitFor, type LabHost } from '../../../dist/lab/index.js';
import { issue } from '../../../dist/lab/stand-in/x509.js';
import { configMap, create, object } from '../../support/shop.js';

/** It gives the words of a refusal, or nothing to allow the request. */
type Judge = (request) => Promise<string | undefined | void> | string | undefined;

let webhooks = 0;

/** It is asked about the objects of one namespace, until the test ends. */
export async function admission(host: LabHost, namespace: string, judge: Judge) {
  const name = `guard-${++webhooks}.example.com`;
  const authority = issue({ name: 'webhooks' });
  let isAsked = false;
  const server = createServer(issue({ name, hosts: ['127.0.0.1'] }, authority), async (incoming, outgoing) => {
    const { apiVersion, kind, request } = await json(incoming);
    isAsked ||= request.name === name;
    const message = request.namespace === namespace ? await judge(request) : undefined;
    const response = { uid: request.uid, allowed: !message, status: { message } };
    outgoing.setHeader('content-type', 'application/json').end(JSON.stringify({ apiVersion, kind, response }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const webhook = {
    ...{ name, sideEffects: 'None', admissionReviewVersions: ['v1'], timeoutSeconds: 30 },
    clientConfig: { url: `https://127.0.0.1:${server.address().port}/`, caBundle: btoa(authority.cert) },
    rules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*/*'], scope: 'Namespaced' }],
    namespaceSelector: {
      matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: [namespace, 'default'] }],
    },
  };
  const kind = 'ValidatingWebhookConfiguration';
  await create(host, [object('admissionregistration.k8s.io/v1', kind, undefined, name, { webhooks: [webhook] })]);
  onTestFinished(async () => {
    await host.kubectl('delete', kind, name);
    server.close().closeAllConnections();
  });
  const probe = () => create(host, [configMap('default', name, '')], 'create', '--dry-run=server').then(() => isAsked);
  await waitFor('the webhook to be asked', probe);
}
