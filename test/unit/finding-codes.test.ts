import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { FINDING_CODES, waivableCodes } from '../../core/finding-codes.js';
import { error, Fault } from '../../core/finding.js';
import { read, ROOT } from './support/docs.js';

const codes = Object.values(FINDING_CODES).flatMap((section) => Object.keys(section));

test('no code is in two sections', () => {
  expect(codes.filter((code, index) => codes.indexOf(code) !== index)).toEqual([]);
});

test('the source uses every registered code', () => {
  const { include } = JSON.parse(read('tsconfig.json')) as { include: string[] };
  const source = include
    .filter((folder) => folder !== 'lab')
    .flatMap((folder) =>
      readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
        .filter((name) => name.endsWith('.ts') && name !== 'finding-codes.ts')
        .map((name) => readFileSync(join(ROOT, folder, name), 'utf8')),
    )
    .join('\n');
  expect(codes.filter((code) => !source.includes(`'${code}'`))).toEqual([]);
});

test('an estimate can be waived, but not a checksum, a token or a fence', () => {
  const asked = ['disk-space', 'snapshot-corrupt', 'token-mismatch', 'fenced-answers', 'not-fenced'];
  expect(asked.filter((code) => waivableCodes().includes(code))).toEqual(['disk-space']);
});

test('a Fault keeps its cause', () => {
  const cause = new Error('ECONNRESET');
  const fault = new Fault(error('ssh-lost', 'the SSH session broke', 'Try again.'), true, { cause });
  expect(fault.cause).toBe(cause);
  expect(fault.transient).toBe(true);
});

test('the compiler takes only registered codes, each with its own severities', () => {
  const taken = [
    "error('disk-space', '', '')",
    "warning('agent-down', '', '')",
    "info('canaries', '', '').code === 'gave-way'",
  ];
  const refused = [
    "error('disk-spice', '', '')",
    "error('canaries', '', '')",
    "warning('disk-space', '', '')",
    "warning('etcd-slow', '', '')",
    "info('token-mismatch', '', '')",
    "info('canaries', '', '').code === 'gave-away'",
  ];
  const lines = ["import { error, info, warning } from './finding.js'", ...taken, ...refused];
  const path = join(ROOT, 'core/example.ts');
  const options = { strict: true, module: ts.ModuleKind.NodeNext, lib: ['lib.es2023.d.ts'], types: [] };
  const host = ts.createCompilerHost(options);
  const { getSourceFile } = host;
  const example = ts.createSourceFile(path, lines.join(';\n'), ts.ScriptTarget.Latest);
  host.getSourceFile = (name, ...rest) => (name === path ? example : getSourceFile(name, ...rest));

  const problems = ts.createProgram([path], options, host).getSemanticDiagnostics(example);
  expect(problems.map(({ start = 0 }) => lines[example.getLineAndCharacterOfPosition(start).line])).toEqual(refused);
}, 60_000);

test('the published Finding takes any code', () => {
  const { compilerOptions } = JSON.parse(read('tsconfig.types.json')) as { compilerOptions: ts.CompilerOptions };
  const { outputText } = ts.transpileDeclaration(read('core/finding.ts'), { compilerOptions });
  expect(outputText.match(/^ +code: .*/gm)).toEqual(['    code: string;']);
});
