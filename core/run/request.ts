import { z } from 'zod';
import { tieSchema } from '../cluster/ties.js';

const common = {
  cluster: z.string().min(1),
  inputs: z.record(z.string(), z.unknown()).optional(),
  /** Who starts it, for others who find the cluster claimed. */
  by: z.string().optional(),
  reason: z.string().optional(),
  /** A digest of the servers in the caller's own cluster file, which the worker's file of that name must match. */
  servers: z.string().optional(),
};

/** A run's input: small enough to type into the Temporal UI. */
export const runRequest = z.strictObject({
  ...common,
  /** The name under which the worker knows the runbook's file, where that is not the workflow type. */
  file: z.string().optional(),
  /** For an undo: whether it may end somebody else's run. */
  takeOver: z.boolean().optional(),
  /** The cluster that a schedule was applied for, or that the name stands for on the caller's machine. */
  tiedTo: tieSchema.optional(),
});
export type RunRequest = z.infer<typeof runRequest>;

/** A take-over is a waiver by another name, so that the Plan records it as one. */
export const inputsOf = ({ inputs = {}, takeOver }: RunRequest) =>
  takeOver ? { ...inputs, accept: [inputs.accept ?? [], 'takes-claim'].flat() } : inputs;

/** The input of the workflow type `resume`. */
export const resumeRequest = z.strictObject({
  ...common,
  /** An operation's id, or that of one of its runs. Default: the one that holds the cluster, or else the last. */
  operation: z.string().min(1).optional(),
  /** Needed unless this Temporal knows that the former run has ended. */
  takeOver: z.boolean().optional(),
  /** An open run on this Temporal whose place it takes, if that run still holds the cluster. */
  replaces: z.string().optional(),
});
export type ResumeRequest = z.infer<typeof resumeRequest>;
