import type { Observation, Probes, SeenNode } from '../host/observation.js';

export interface Verdict {
  /** `not-checked` lets a run go on, and is reported. `unknown` does not. */
  state: 'holds' | 'fails' | 'unknown' | 'not-applicable' | 'not-checked';
  detail: string;
}

export interface Condition {
  /** What it means, in words that follow a node's name: "is stopped". */
  means: string;
  probe?: keyof Probes;
  test: (observation: Observation, node: SeenNode) => Verdict;
}

const verdict =
  (state: Verdict['state']) =>
  (detail: string): Verdict => ({ state, detail });

export const holds = verdict('holds');
export const fails = verdict('fails');
export const unknown = verdict('unknown');
export const notApplicable = verdict('not-applicable');
export const notChecked = verdict('not-checked');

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
