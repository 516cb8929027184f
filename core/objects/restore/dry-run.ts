// Which objects a plan tries on the API server, and what it makes of the answers.
import { writes, type Decision } from './decide.js';
import { unknownFieldsIn } from './refusals.js';
import { coreRef, idOfRef, isCustom, typeOf, type Resource } from './resource.js';

export interface Trial {
  id: string;
  body: Resource;
  /** The object that it would replace. */
  live: Resource | undefined;
  /** Whether it is tried in the namespace `default`, for lack of its own. */
  isElsewhere: boolean;
}

export interface Refusal {
  status: number;
  /** Free of the object's content. */
  words: string;
  unknownFields: string[];
}

/** An API server takes again what it has stored of its own kinds, so these only show what webhooks and quotas say. */
const BUILT_IN_SAMPLE = 100;

export function trialsOf(decisions: Decision[]): Trial[] {
  const missing = new Set(decisions.filter(({ live }) => !live).map(({ id }) => id));
  const tried = new Map<string, number>();
  return decisions.filter(writes).flatMap(({ id, body, live, after, going }): Trial | [] => {
    if (live) return { id, body, live, isElsewhere: false };
    const namespace = idOfRef(coreRef('Namespace', body.metadata.namespace ?? ''));
    const isElsewhere = missing.has(namespace);
    if (isCustom(body)) {
      const lacksDefinition = after.some((one) => one.startsWith('CustomResourceDefinition.') && missing.has(one));
      if (lacksDefinition) return [];
      const moved = isElsewhere ? { ...body, metadata: { ...body.metadata, namespace: 'default' } } : body;
      return { id, body: moved, live, isElsewhere };
    }
    // A Pod is refused for as long as its account is missing.
    if (isElsewhere || going || typeOf(body) === 'Pod') return [];
    const sample = `${namespace} ${typeOf(body)}`;
    tried.set(sample, (tried.get(sample) ?? 0) + 1);
    return (tried.get(sample) ?? 0) > BUILT_IN_SAMPLE ? [] : { id, body, live, isElsewhere };
  });
}

export const refusalOf = (status: number, message: string, words: string): Refusal => ({
  status,
  words,
  unknownFields: message.includes('strict decoding error') ? unknownFieldsIn(message) : [],
});

/** Whether the run itself will meet that refusal too. Another namespace's rules say nothing, but a schema does. */
export const foretells = ({ isElsewhere }: Trial, { status, words, unknownFields }: Refusal) =>
  !unknownFields.length &&
  status !== 409 &&
  (!isElsewhere || (status === 422 && !/admission webhook|AdmissionPolicy/.test(words)));
