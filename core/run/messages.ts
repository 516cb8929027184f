/** Temporal records no user, so every message names its sender. */
export interface OperatorMessage {
  by: string;
  reason?: string | undefined;
  /** The cluster's name; only `approve` needs it. */
  confirm?: string | undefined;
}

export const COMMANDS = {
  approve: 'Approve the plan. Input: {"by": "your name", "reason": "why", "confirm": "the cluster\'s name"}',
  pause: 'Stop before the next step. Input: {"by": "your name", "reason": "why"}',
  resume: 'Go on after a pause, or try the blocked step again. Input: {"by": "your name", "reason": "why"}',
  skip: 'Skip the blocked step; it then counts as not done. Input: {"by": "your name", "reason": "why"}',
  abort: 'End the run. Stopped servers stay locked against starting. Input: {"by": "your name", "reason": "why"}',
};
export type Command = keyof typeof COMMANDS;

/** The Temporal UI sends whatever JSON was typed. */
export const textOf = (value: unknown) => (typeof value === 'string' && value.trim() ? value : undefined);
