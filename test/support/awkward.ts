import fc from 'fast-check';

const PIECES = [
  ...[
    'a',
    'é',
    ' ',
    '\t',
    '\n',
    '\r',
    '"',
    "'",
    '\\',
    '\\n',
    '\\c',
    '\\x41',
    '-',
    '--',
    '=',
    ';',
    '#',
    ': ',
    '*',
    '[',
    '&',
  ],
  ...[
    '$(touch $HOME/ran)',
    '`touch $HOME/ran`',
    '$',
    '$HOME',
    '${HOME}',
    '%',
    '%n',
    '%s',
    '\u0085',
    '\u2028',
    '\ufeff',
  ],
];

/** Text that means something to a shell, to printf, to systemd or to YAML. A third of it begins with a dash. */
export const awkward = fc
  .tuple(fc.constantFrom('', '', '-'), fc.string({ unit: fc.constantFrom(...PIECES), minLength: 1, maxLength: 6 }))
  .map((parts) => parts.join(''));

/** `PROPERTY_RUNS` and `SEED` widen it. */
export const runs = (numRuns: number) => ({
  numRuns: Number(process.env.PROPERTY_RUNS ?? numRuns),
  seed: Number(process.env.SEED ?? 1),
});
