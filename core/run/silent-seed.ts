import type { Finding } from '../finding.js';
import { putsFilesBack, type Operation } from '../plan/plan.js';

/** A finding about the seed of an operation that has begun. It must not offer `fenced`, which a resume would refuse. */
export function ofSeed(found: Finding, operation: Operation): Finding {
  const { inputs, ...rest } = found;
  if (!inputs?.fenced || putsFilesBack(operation)) return found;
  const remedy = 'Bring it back, and resume. It is the seed, so this operation cannot be finished without it.';
  return { ...rest, remedy };
}
