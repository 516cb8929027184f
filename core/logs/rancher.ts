import { WORDS } from './distros.js';
import { cause, symptom, waiting, type Pattern, type Signature } from './signature.js';
import { REPAIR } from '../rancher/verdict.js';

const CREDENTIALS = 'the server has asked for the client to provide credentials';
const AT_START = 'error while connecting to Kubernetes cluster';
const RENEW = {
  remedy: "After a move of Rancher the agent still has the old cluster's token. A restart does not renew it.",
  next: `Run: ${REPAIR}`,
  endedBy: ['planned'],
} satisfies Partial<Signature>;

/** The agent logs every command's end at "info", and with "err: <nil>" whatever its exit code. */
const commandEnds = (code: RegExp): Pattern => ({
  phrases: [' and exit code: '],
  with: new RegExp(`finished with err: .* and exit code: (?:${code.source})(?!\\d)`),
});
const command = (code: RegExp) =>
  ({
    patterns: [commandEnds(code), { ...commandEnds(/0/), clears: true }],
    subject: /Command (.*) finished with err/,
    endedBy: ['installed'],
  }) satisfies Partial<Signature>;
const ITS_OUTPUT = 'The lines with ":stderr]" before it are its output.';
const SERVER_JOURNAL = 'Read the journal of the Kubernetes service on that node.';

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
    message: 'Rancher rejects the token of rancher-system-agent, so new plans are never applied',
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
  symptom('plan-failed', {
    ...command(/12[67]/),
    message: 'a command of rancher-system-agent failed, because a program was not found or may not be run',
    remedy: `${ITS_OUTPUT} Check that the program is installed, on the PATH of the agent's unit, and not on a noexec mount. If it is ${WORDS.program.either}, look further up for why its install failed.`,
  }),
  waiting('plan-failed', {
    ...command(/(?!12[67])-?[1-9]\d*/),
    message: 'a command of rancher-system-agent failed, and has not succeeded since; its exit code does not say why',
    remedy: `${ITS_OUTPUT} ${SERVER_JOURNAL}`,
  }),
  waiting('plan-failed', {
    patterns: ['error executing instruction', 'error applying plan -- check'],
    addsReason: true,
    message: 'rancher-system-agent failed to apply its plan',
    remedy: `Look in the agent's journal for the command that failed. ${SERVER_JOURNAL}`,
    endedBy: ['installed', 'provisioned'],
  }),
  waiting('probes-failing', {
    patterns: ['error loading CA cert for probe', 'client cert/key for probe', 'ca cert to pool for probe'],
    message:
      'rancher-system-agent lacks the certificates that the server writes as it starts; in the first minutes that is normal, and later it means that the server does not come up',
    remedy: `${SERVER_JOURNAL} Do not make or copy those files.`,
    endedBy: ['commanded'],
  }),
  waiting('rancher-unreachable', {
    patterns: ['waiting for cluster agent to connect', 'waiting for agent to check in'],
    message: 'Rancher waits for one of its agents to call, and does not say why none does',
    remedy:
      "Read the journal of rancher-system-agent on that node, and the log of the cattle-cluster-agent pod. Both must resolve, reach and trust Rancher's name.",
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
