// Planning does no I/O. It is written as generators that yield what has to be observed, and are resumed with the result.
import { Fault, findingsOf, type Finding } from '../finding.js';

export interface Question {
  name: string;
  query: unknown;
}

/** What was observed, or the error that kept it from being observed. */
export type Answer = { value: unknown } | { thrown: unknown };

export type Planning<Result> = Generator<Question[], Result, Answer[]>;

/** Something that planning may have observed, with `yield*`. An activity says how. */
export interface Observable<Query, Value> {
  (query: Query): Planning<Value>;
  question: string;
}

export function observable<Query, Value>(name: string): Observable<Query, Value> {
  function* ask(query: Query): Planning<Value> {
    const [answer] = yield [{ name, query }];
    if (answer && 'thrown' in answer) throw answer.thrown;
    return answer?.value as Value;
  }
  return Object.assign(ask, { question: name });
}

/** A result, the findings that refuse one, or what to observe next. */
export type Decision<Result> = { result: Result } | { fault: Fault } | { observe: Question[] };

/** Plans as far as the answers of the rounds so far allow. The same answers always give the same decision. */
export function decide<Result>(planning: Planning<Result>, rounds: Answer[][]): Decision<Result> {
  try {
    const next = rounds.reduce((_, answers) => planning.next(answers), planning.next());
    return next.done ? { result: next.value } : { observe: next.value };
  } catch (thrown) {
    if (thrown instanceof Fault) return { fault: thrown };
    throw thrown;
  }
}

/** Has what all of these ask observed in the same rounds, and gives their results in one list. */
export function* together<Item>(plannings: Planning<Item[]>[]): Planning<Item[]> {
  let states = plannings.map((planning) => ({ planning, next: planning.next() }));
  while (states.some(({ next }) => !next.done)) {
    const answers = [...(yield states.flatMap(({ next }) => (next.done ? [] : next.value)))];
    states = states.map(({ planning, next }) => ({
      planning,
      next: next.done ? next : planning.next(answers.splice(0, next.value.length)),
    }));
  }
  return states.flatMap(({ next }) => (next.done ? next.value : []));
}

/** Gives a failure as findings, so that a refusal can name all its reasons at once. */
export function* orFindings<Result>(planning: Planning<Result>): Planning<Result | { findings: Finding[] }> {
  try {
    return yield* planning;
  } catch (thrown) {
    return { findings: findingsOf(thrown) };
  }
}
