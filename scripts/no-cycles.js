// An ESLint rule: no circle of imports, among files or among folders. The usual plugins pass over type imports and folders.
import { readFileSync, readdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import ts from 'typescript';

const targetOf = (file, specifier) => join(dirname(file), specifier).replace(/\.js$/, '.ts');

/** A layer's own files each count as a folder, since some stand below its folders and some above. */
const folderOf = (file) => file.split('/').slice(0, 2).join('/');

function graphsOf(root, layers) {
  const [files, folders] = [new Map(), new Map()];
  const link = (graph, from, to) => from !== to && graph.set(from, (graph.get(from) ?? new Set()).add(to));
  const sources = layers.flatMap((layer) =>
    readdirSync(join(root, layer), { recursive: true }).map((name) => join(layer, name)),
  );
  for (const file of sources.filter((name) => name.endsWith('.ts')))
    for (const { fileName } of ts.preProcessFile(readFileSync(join(root, file), 'utf8')).importedFiles) {
      if (!fileName.startsWith('.')) continue;
      link(files, file, targetOf(file, fileName));
      link(folders, folderOf(file), folderOf(targetOf(file, fileName)));
    }
  return { files, folders };
}

function pathBetween(graph, from, to) {
  const paths = new Map([[from, [from]]]);
  for (const [at, path] of paths)
    for (const next of graph.get(at) ?? []) if (!paths.has(next)) paths.set(next, [...path, next]);
  return paths.get(to);
}

export function noCycles(root, layers) {
  let graphs;
  return {
    create(context) {
      const { files, folders } = (graphs ??= graphsOf(root, layers));
      const file = relative(root, context.filename);
      return {
        ':matches(ImportDeclaration, ExportNamedDeclaration, ExportAllDeclaration, ImportExpression)[source.value=/^\\./]'(
          node,
        ) {
          const target = targetOf(file, node.source.value);
          const isOtherFolder = folderOf(target) !== folderOf(file);
          const back = isOtherFolder
            ? pathBetween(folders, folderOf(target), folderOf(file))
            : pathBetween(files, target, file);
          if (back) context.report({ node, message: `This import closes a circle: ${[...back, back[0]].join(' → ')}` });
        },
      };
    },
  };
}
