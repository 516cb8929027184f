import { z } from 'zod';
import { parseCertificate } from './certificate.js';
import type { HostFacts } from './host-facts.js';
import type { Service } from './service.js';

/**
 * With these settings RKE2 takes the Node's name from the cloud's metadata service, whatever `node-name` says:
 * https://github.com/rancher/rke2/blob/master/pkg/rke2/rke2_linux.go
 */
function isNamedByCloud({ settings, env }: Service): boolean {
  return (
    (settings.get('cloud-provider-name') ?? env.RKE2_CLOUD_PROVIDER_NAME) === 'aws' ||
    settings.enabled('node-name-from-cloud-provider-metadata') ||
    /^(1|t|true)$/i.test(env.RKE2_NODE_NAME_FROM_CLOUD_PROVIDER_METADATA ?? '')
  );
}

/** The name that a cloud gave the Node at its last start, as the kubelet's certificate has it. */
export function cloudName(service: Service, facts: HostFacts, dataDir: string, address: string): string | undefined {
  if (!isNamedByCloud(service)) return undefined;
  // There is none before the first start, and a damaged one is written anew.
  const certificate = parseCertificate(facts.read(`${dataDir}/agent/serving-kubelet.crt`) ?? '');
  const isIp = z.ipv4().or(z.ipv6()).safeParse(address).success;
  // A host that was cloned from another has that one's certificate until it starts.
  return isIp && certificate?.checkIP(address) ? /^CN=(.+)$/m.exec(certificate.subject)?.[1] : undefined;
}
