// What an entry of the table in runbooks.ts gets, and what it gives.
import type { Distro, Lab, LabHost, LabOptions } from '../../../dist/lab/index.js';
import type { Operator } from '../../support/operator.js';
import type { FaultName } from './mishaps.js';

export type Inputs = Record<string, string>;

export interface Stage {
  distro: Distro;
  /** The seed's choice. */
  pick<T>(items: T[]): T;
  /** Three machine hosts that every fault can strike, unless the options say otherwise. It is stopped at the end. */
  startLab(options?: Partial<LabOptions>): Promise<Lab>;
  /** A write that the judge will look for, unless an approved plan lists it as lost. Gives its key. */
  write(host: LabHost): Promise<string>;
  /** Runs a runbook with no fault, to its success. */
  run(runbook: string, lab: Lab, inputs: Inputs): Promise<void>;
  /** For its `write` and `clusterFile`. */
  operator: Operator;
}

export interface Scene {
  /** A path, or a name that `equip` makes known. */
  cluster: string;
  /** Those of that cluster. Faults strike them, the writer writes to them, and the judge asks them. */
  servers: LabHost[];
  inputs?: Inputs;
  /** The servers that need not be members in the end. */
  mayStayOut?: LabHost[];
  /** Gives an operator's laptop the files and variables that the runbook needs. */
  equip?(operator: Operator): void;
  /** Does what an approval asks of a person. */
  beforeApproval?(findings: { code: string }[]): void;
  /**
   * Throws unless the runbook's own result is there. `keys` are the writes that the cluster has. A fault may rightly
   * lead to a sound cluster on which the runbook has not `finished`.
   */
  expect?(outcome: { finished: boolean; members: LabHost[]; keys: string[] }): unknown;
}

export interface Entry {
  /** The numbers of the seeds that `npm run test:faults` takes. */
  seeds: number[];
  /** Those of them that CI draws from. Each has been seen to pass, and waits out no timeout. */
  quick?: number[];
  /** Where its hosts cannot have them all. */
  faults?: FaultName[];
  prepare(stage: Stage): Promise<Scene>;
}
