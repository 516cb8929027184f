// What a person reads while a check waits.
import { CONDITIONS, type Result } from '../conditions/index.js';
import { datastoreOn } from '../host/datastore.js';
import { isSeen, type NodeObservation } from '../host/observation.js';
import { inWords } from '../text.js';

/** A start or a join that takes longer than this is worth a look. */
const USUAL_MS = 60_000;

interface Wait {
  unmet: Result[];
  nodes: NodeObservation[];
  /** The results whose cause is known, and will not go away by waiting. */
  explained: Result[];
  elapsedMs: number;
  timeoutMs: number;
}

/**
 * Says what is awaited. What is seen meanwhile reads like an error even in a sound start, so it is added only once
 * the wait is long, or something is known to be wrong.
 */
export function describeWait({ unmet, nodes, explained, elapsedMs, timeoutMs }: Wait): string {
  const troubleOf = (result: Result) => {
    const node = nodes.find(({ name }) => name === result.node);
    if (!node || !isSeen(node) || explained.includes(result)) return result.detail;
    const hasCrashed = node.service.detail === 'auto-restart' || (node.service.state === 'failed' && !node.hasFence);
    return hasCrashed ? `${node.unit} has exited with an error` : undefined;
  };
  const first = unmet.find(troubleOf) ?? unmet[0];
  if (!first) return '';
  const names = unmet.filter(({ condition }) => condition === first.condition).map(({ node }) => node);
  const { awaited, awaitedOfSqlite = awaited } = CONDITIONS[first.condition];
  const what = datastoreOn(...nodes.filter(isSeen)).hasMembers ? awaited : awaitedOfSqlite;
  const wait = `waiting for ${inWords(names, 4)} ${what}`;
  const seen = troubleOf(first) ?? (elapsedMs > Math.min(USUAL_MS, timeoutMs / 2) ? first.detail : undefined);
  // A terminal cuts the line off at its width, so the cause comes first.
  return seen ? `${first.node}: ${seen}; still ${wait}` : wait;
}
