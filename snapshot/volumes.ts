import protobuf from 'protobufjs';
import type { StoredVolume } from '../core/snapshots/content.js';
import { decodeStored } from './protobuf.js';

export const VOLUMES = '/registry/persistentvolumes/';

// The numbers are those of generated.proto in k8s.io/api/core/v1.
const { root } = protobuf.parse(`
  syntax = "proto2";
  message Unknown { optional Volume raw = 2; }
  message Volume { optional Spec spec = 2; }
  message Spec { optional Source source = 2; optional Reference claimRef = 4; optional Affinity nodeAffinity = 9; }
  message Source { optional HostPath hostPath = 3; optional Csi csi = 22; }
  message HostPath { optional string path = 1; }
  message Csi { optional string driver = 1; }
  message Reference { optional string namespace = 2; optional string name = 3; }
  message Affinity { optional Selector required = 1; }
  message Selector { repeated Term nodeSelectorTerms = 1; }
  message Term { repeated Requirement matchExpressions = 1; repeated Requirement matchFields = 2; }
  message Requirement { repeated string values = 3; }`);

interface Source {
  hostPath?: { path: string };
  csi?: { driver: string };
}

type Term = Partial<Record<'matchExpressions' | 'matchFields', { values?: string[] }[]>>;

/** JSON has the source's fields in the spec itself. */
interface Spec extends Source {
  source?: Source;
  claimRef?: { namespace: string; name: string };
  nodeAffinity?: { required?: { nodeSelectorTerms?: Term[] } };
}

export function readVolume(name: string, value: Buffer): StoredVolume {
  const { spec }: { spec?: Spec } = decodeStored(root, value);
  const { hostPath, csi } = spec?.source ?? spec ?? {};
  const terms = spec?.nodeAffinity?.required?.nodeSelectorTerms ?? [];
  return {
    name,
    claim: spec?.claimRef ? `${spec.claimRef.namespace}/${spec.claimRef.name}` : '',
    nodes: terms
      .flatMap(({ matchExpressions = [], matchFields = [] }) => [...matchExpressions, ...matchFields])
      .flatMap(({ values = [] }) => values),
    hostPath: hostPath?.path ?? '',
    driver: csi?.driver ?? '',
  };
}
