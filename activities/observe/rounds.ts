import { decide, type Answer, type Observable, type Planning, type Question } from '../../core/plan/rounds.js';
import type { Context } from '../session.js';

/** How one thing that planning asks for is observed. It must change nothing: saving a snapshot is the most that one does. */
export interface Observer {
  question: string;
  observe(context: Context, query: unknown): Promise<unknown>;
}

export const observer = <Query, Value>(
  { question }: Observable<Query, Value>,
  observe: (context: Context, query: Query) => Promise<NoInfer<Value>>,
): Observer => ({ question, observe });

/** Decides, observes what is still missing, and decides again, until there is a result or a refusal. */
export async function inRounds<Result>(
  context: Context,
  observers: Observer[],
  start: () => Planning<Result>,
): Promise<Result> {
  const answer = async ({ name, query }: Question): Promise<Answer> => {
    const found = observers.find(({ question }) => question === name);
    if (!found) throw new Error(`nothing observes "${name}"`);
    try {
      return { value: await found.observe(context, query) };
    } catch (thrown) {
      return { thrown };
    }
  };
  for (const rounds: Answer[][] = []; ; context.signal.throwIfAborted()) {
    const decision = decide(start(), rounds);
    if ('result' in decision) return decision.result;
    if ('fault' in decision) throw decision.fault;
    rounds.push(await Promise.all(decision.observe.map(answer)));
  }
}
