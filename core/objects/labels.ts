import { UsageFault } from '../finding.js';

export type Labels = Partial<Record<string, string>>;

const [KEY, VALUE] = [String.raw`(?:[a-z\d][a-z\d.-]*/)?[A-Za-z\d][\w.-]*`, String.raw`(?:[A-Za-z\d][\w.-]*)?`];
const [EXISTS, COMPARES, IS_AMONG, COUNTS] = [
  String.raw`(!?)\s*(${KEY})`,
  String.raw`(${KEY})\s*(==?|!=)\s*(${VALUE})`,
  String.raw`(${KEY})\s+(in|notin)\s*\(([\w\s.,-]*)\)`,
  String.raw`(${KEY})\s*([<>])\s*(\d+)`,
].map((pattern) => new RegExp(`^${pattern}$`)) as [RegExp, RegExp, RegExp, RegExp];

function requirement(text: string): ((labels: Labels) => boolean) | undefined {
  const valueOf = (labels: Labels, key = '') => (Object.hasOwn(labels, key) ? labels[key] : undefined);
  const [, not, present] = EXISTS.exec(text) ?? [];
  if (present) return (labels) => (valueOf(labels, present) === undefined) === !!not;

  const [, key, operator, operand = ''] = COMPARES.exec(text) ?? IS_AMONG.exec(text) ?? COUNTS.exec(text) ?? [];
  const values = operand.split(',').map((value) => value.trim());
  if (!key || values.some((value) => /\s/.test(value))) return undefined;
  return (labels) => {
    const value = valueOf(labels, key);
    if (operator === '!=' || operator === 'notin') return value === undefined || !values.includes(value);
    if (value === undefined) return false;
    if (operator !== '<' && operator !== '>') return values.includes(value);
    return (
      /^\d+$/.test(value) && (operator === '<' ? BigInt(value) < BigInt(operand) : BigInt(value) > BigInt(operand))
    );
  };
}

/** Reads a label selector as kubectl does. An empty one takes everything. */
export function parseSelector(selector: string): (labels?: Labels) => boolean {
  // A comma inside parentheses is between values.
  const tests = (selector.trim() ? selector.split(/,(?![^(]*\))/) : []).map((text) => {
    const test = requirement(text.trim());
    if (test) return test;
    const remedy = 'Write it as for kubectl, such as app=web,tier!=cache or "env in (prod,test),!canary".';
    throw UsageFault.of('invalid-input', `"${selector}" is not a label selector`, remedy);
  });
  return (labels) => tests.every((test) => test(labels ?? {}));
}
