import { X509Certificate } from 'node:crypto';
import type { HostFacts } from './host-facts.js';
import type { Service } from './service.js';

/** RKE2 then asks the cloud's metadata service, whatever `node-name` says (pkg/rke2/rke2_linux.go). */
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
  const pem = facts.read(`${dataDir}/agent/serving-kubelet.crt`) ?? '';
  try {
    const certificate = new X509Certificate(pem);
    // A host that was cloned from another has that one's certificate until it starts.
    return certificate.checkIP(address) && /^CN=(.+)$/m.exec(certificate.subject)?.[1];
  } catch {
    // It has never started, or the file is damaged and will be written anew.
    return undefined;
  }
}
