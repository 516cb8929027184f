import { cause, symptom, waiting, type Signature } from './signature.js';
import { REPAIR } from '../rancher/verdict.js';

const CREDENTIALS = 'the server has asked for the client to provide credentials';
const AT_START = 'error while connecting to Kubernetes cluster';
const RENEW = {
  remedy: "After a move of Rancher the agent still has the old cluster's token. A restart does not renew it.",
  next: `Run: ${REPAIR}`,
  endedBy: ['planned'],
} satisfies Partial<Signature>;

/** What rancher-system-agent logs, and what Rancher says of it. */
export const RANCHER = [
  cause('agent-token-rejected', {
    ...RENEW,
    patterns: [
      {
        phrases: [CREDENTIALS, 'Unauthorized'],
        with: new RegExp(`${AT_START}|rancher-system-agent\\[\\d+\\]: .*\\*v1\\.Secret`),
      },
    ],
    message: 'Rancher rejects the token of rancher-system-agent, so new plans wait for good to be applied',
  }),
  symptom('agent-token-rejected', {
    ...RENEW,
    // A kubelet names the Secret that it watches, and the distributions' own units are in the line.
    patterns: [{ phrases: [`failed to list *v1.Secret: ${CREDENTIALS}`], unless: /object-\\*"|\b(k3s|rke2)\[\d+\]: / }],
    message: "a client's token is rejected; if this is the log of rancher-system-agent, its plans cannot be applied",
  }),
  cause('rancher-ca-mismatch', {
    patterns: [{ phrases: [AT_START], with: /x509: / }],
    message: "rancher-system-agent does not trust Rancher's certificate; its token was not even tried",
    remedy:
      'Serve a current certificate for that name from the CA in the setting "cacerts", and check where the name leads.',
    endedBy: ['planned'],
  }),
  cause('rancher-dns', {
    patterns: [{ phrases: [AT_START], with: /dial tcp: lookup / }],
    message: "rancher-system-agent cannot resolve Rancher's name; its token was not even tried",
    remedy: "Check the DNS record, and the node's resolver.",
    endedBy: ['planned'],
  }),
  symptom('rancher-unreachable', {
    patterns: [{ phrases: [AT_START], unless: /x509: |dial tcp: lookup |provide credentials|Unauthorized/ }],
    message: 'rancher-system-agent gets no proper answer from Rancher',
    remedy: 'Check that Rancher runs, and that its name leads to it from that node.',
    endedBy: ['planned'],
  }),
  symptom('plan-not-applied', {
    patterns: ['waiting for plan to be applied'],
    message:
      "Rancher waits for a node's agent. For some minutes that is normal; if it lasts after a move of Rancher, the agent's token is probably rejected",
    remedy: 'Read "journalctl -u rancher-system-agent" on that node.',
    next: `If it says "provide credentials", run: ${REPAIR}`,
    endedBy: ['provisioned'],
  }),
  cause('rancher-lost-etcd', {
    patterns: ['no etcd machines exist that have plans'],
    message: 'Rancher has no machine left with the etcd role, and sets up no new one by itself',
    remedy:
      'Keep the snapshots and the token. Add one machine with the etcd role, and restore a snapshot through Rancher, not by hand.',
    endedBy: ['provisioned'],
  }),
  waiting('probes-failing', {
    patterns: [{ phrases: ['waiting for probes: '], unless: /probes: calico/ }],
    message: 'Rancher waits for the components that the line names, and does not say why they fail their probes',
    remedy:
      'Read the journals of the server and of rancher-system-agent on that node. If only kube-controller-manager and kube-scheduler are named, check the dates of their certificates in server/tls.',
    endedBy: ['provisioned'],
  }),
];
