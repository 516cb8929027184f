import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { z } from 'zod';
import { parseJson } from '../../core/expected-errors.js';
import type { Finding } from '../../core/finding.js';
import { RELEASE } from '../../remote/release.js';
import { readOrEmpty, replaceFile } from '../../remote/system-files.js';

const findings = z.array(z.custom<Finding>((found) => typeof (found as Finding | null)?.message === 'string'));

const proofSchema = z.object({
  /** Differs once the object has changed. */
  stamp: z.string(),
  provenAt: z.string(),
  /** Why it cannot be restored, whatever the token. */
  problems: findings,
  /** What else its content gives reason to say. */
  remarks: findings,
  /** Whose it is. Absent if it could not be read. */
  origin: z
    .object({ cluster: z.string().optional(), authority: z.string().optional(), tokens: z.array(z.string()) })
    .optional(),
  /** Whether each token that was tried opens it, by the token's fingerprint. */
  opens: z.record(z.string(), z.boolean()),
});
export type Proof = z.infer<typeof proofSchema>;

const fileSchema = z.object({
  version: z.literal(1),
  /** Another release may read a copy otherwise. */
  release: z.literal(RELEASE),
  copies: z.record(z.string(), proofSchema),
});

/** What reading one cluster's copies has shown, by their locations. It holds nothing of their content. */
export class Proofs {
  private readonly copies: Map<string, Proof>;

  /** A file that is damaged, or of another version or release, costs only the time to prove its copies again. */
  constructor(private readonly path: string) {
    const stored = parseJson(readOrEmpty(path));
    this.copies = new Map(Object.entries(fileSchema.safeParse(stored).data?.copies ?? {}));
  }

  get(location: string, stamp: string): Proof | undefined {
    const proof = this.copies.get(location);
    return proof?.stamp === stamp ? proof : undefined;
  }

  /** It also forgets the copies that are no longer `listed`. */
  set(location: string, proof: Proof, listed: string[]): void {
    this.copies.set(location, proof);
    const copies = Object.fromEntries([...this.copies].filter(([one]) => listed.includes(one)));
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    replaceFile(this.path, JSON.stringify({ version: 1, release: RELEASE, copies }));
  }
}
