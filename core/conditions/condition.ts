import type { Observation, Probes, SeenNode } from '../host/observation.js';

export interface Verdict {
  /** `not-checked` lets a run go on, and is reported. `unknown` does not. */
  state: 'holds' | 'fails' | 'unknown' | 'not-applicable' | 'not-checked';
  detail: string;
}

export interface Condition {
  /** What it means, in words that follow a node's name: "is stopped". */
  means: string;
  /** What a check waits for, in words that follow one name or several: "to stop". */
  awaited: string;
  awaitedOfSqlite?: string;
  probe?: keyof Probes;
  test: (observation: Observation, node: SeenNode) => Verdict;
}

export const holds = (detail: string): Verdict => ({ state: 'holds', detail });
export const fails = (detail: string): Verdict => ({ state: 'fails', detail });
export const unknown = (detail: string): Verdict => ({ state: 'unknown', detail });
export const notApplicable = (detail: string): Verdict => ({ state: 'not-applicable', detail });
export const notChecked = (detail: string): Verdict => ({ state: 'not-checked', detail });

export const holdsIf = (truth: boolean, detail: string) => (truth ? holds(detail) : fails(detail));

export const passes = ({ state }: Verdict) => state !== 'fails' && state !== 'unknown';

/** Judges a node's probe result; a probe that failed or did not run is `unknown`. */
export function withProbe<Kind extends keyof Probes>(
  observation: Observation,
  kind: Kind,
  node: string,
  judge: (result: Exclude<Probes[Kind], { problem: string }>) => Verdict,
): Verdict {
  const result = observation.probes[kind]?.[node];
  if (!result) return unknown('not asked yet');
  return 'problem' in result ? unknown(result.problem) : judge(result as Exclude<Probes[Kind], { problem: string }>);
}
