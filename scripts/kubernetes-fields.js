// Writes core/objects/field-table.ts: how Kubernetes' protobuf fields are named and written in its JSON.
//
//   node scripts/kubernetes-fields.js FOLDER...
//
// Each folder is one release, oldest first. It is named as 1.34, and holds checkouts of kubernetes/api and
// kubernetes/apimachinery. The earlier ones add the kinds and fields that have been removed since.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import protobuf from 'protobufjs';

const SCALARS = ['string', 'bytes', 'bool', 'int32', 'int64'];
/** core/objects/decode.ts knows these, whose JSON is not their fields. */
const SPECIAL = `Time MicroTime Quantity IntOrString RawExtension FieldsV1`.split(' ');

const goSource = (folder) =>
  readdirSync(folder)
    .filter((name) => name.endsWith('.go') && !/generated|_test/.test(name))
    .map((name) => readFileSync(join(folder, name), 'utf8'))
    .join('\n');

/** The fields of each Go struct in a folder, by protobuf number. Only Go's tags say what the JSON is. */
function readStructs(folder) {
  const [source, structs] = [goSource(folder), new Map()];
  for (const [, name, body] of source.matchAll(/^type (\w+) struct ?\{(|\n.*?^)\}/gms)) {
    const fields = new Map();
    for (const [, type, tags] of body.matchAll(/^\t(?:\w+\s+)?([^\s/]+)\s+`(.*)`/gm)) {
      const [json, ...options] = /json:"(.*?)"/.exec(tags)?.[1].split(',') ?? [];
      fields.set(Number(/protobuf:"\w+,(\d+)/.exec(tags)?.[1]), { json, options, isPointer: type.startsWith('*') });
    }
    structs.set(name, { fields, isKind: /^\t(\w+\.)?TypeMeta\s/m.test(body) && !name.endsWith('List') });
  }
  // `type MatchCondition v1.MatchCondition` has the fields of the group's v1.
  for (const [, name, other] of source.matchAll(/^type (\w+) v1\.(\w+)$/gm))
    structs.set(name, readStructs(join(folder, '../v1')).get(other));
  return structs;
}

function readPackage(file) {
  const folder = dirname(file);
  const source = goSource(folder);
  const group = /GroupName = "(.*)"/.exec(source)?.[1];
  const parsed = protobuf.parse(readFileSync(file, 'utf8'), { keepCase: true });
  return {
    name: parsed.package,
    apiVersion: [group?.replace('meta.k8s.io', 'meta'), basename(folder)].filter(Boolean).join('/'),
    messages: parsed.root.lookup(parsed.package).nestedArray,
    structs: readStructs(folder),
    stringLists: [...source.matchAll(/^type (\w+) \[\]string$/gm)].map(([, name]) => name),
  };
}

const table = new Map();

function addRelease(folder) {
  const [, minor] = /^1\.(\d+)$/.exec(basename(folder)) ?? [];
  if (!minor) throw new Error(`${folder} is not named as a release, such as 1.34`);
  const packages = readdirSync(folder, { recursive: true })
    .filter(
      (path) => basename(path) === 'generated.proto' && !/vendor|testapigroup|examples|runtime|meta.v1beta1/.test(path),
    )
    .map((path) => readPackage(join(folder, path)));
  if (!packages.length) throw new Error(`${folder} has no generated.proto`);

  for (const { apiVersion, messages, structs, stringLists } of packages) {
    const typeOf = (written) => {
      const [, home, name] = /^\.?(?:(.*)\.)?(\w+)$/.exec(written);
      if (SCALARS.includes(name) || SPECIAL.includes(name)) return name;
      if (!home && stringLists.includes(name)) return 'Strings';
      return `${home ? packages.find((one) => one.name === home)?.apiVersion : apiVersion}.${name}`;
    };
    for (const message of messages.filter(({ name }) => structs.has(name) && !SPECIAL.includes(name))) {
      const struct = structs.get(message.name);
      const name = `${apiVersion}.${message.name}`;
      // A field that this release has dropped is only written where it has a value.
      const fields = new Map([...(table.get(name)?.fields ?? [])].map(([id, old]) => [id, { ...old, omit: '?' }]));
      for (const { id, type, repeated, map } of message.fieldsArray) {
        const go = struct.fields.get(id);
        const shape = map ? '{}' : repeated ? '[]' : go?.isPointer ? '*' : '';
        const omit = go?.options.includes('omitzero') ? '!' : go?.options.includes('omitempty') ? '?' : '';
        fields.set(id, {
          json: go ? (go.json ?? message.fieldsById[id].name) : undefined,
          shape,
          type: typeOf(type),
          omit,
        });
      }
      table.set(name, { fields, isKind: struct.isKind, apiVersion, since: table.get(name)?.since ?? minor });
    }
  }
}

if (process.argv.length < 3) throw new Error('Usage: node scripts/kubernetes-fields.js FOLDER...');
process.argv.slice(2).forEach(addRelease);

const used = new Set([...table].filter(([, { isKind }]) => isKind).map(([name]) => name));
// The one kind that has no TypeMeta.
used.add('meta/v1.WatchEvent');
const rows = [];
for (const name of used) {
  if (!table.has(name)) throw new Error(`No Go struct was found for ${name}`);
  const { fields, apiVersion, isKind, since } = table.get(name);
  const words = [...fields].map(([id, { json, shape, type, omit }]) => {
    if (json === undefined) throw new Error(`No Go field was found for field ${id} of ${name}`);
    if (type.includes('.')) used.add(type);
    return `${id}:${json}${omit}:${shape}${type.startsWith(`${apiVersion}.`) ? type.slice(apiVersion.length) : type}`;
  });
  rows.push([isKind ? `${name}@${since}` : name, ...words].join(' '));
}

writeFileSync(
  new URL('../core/objects/field-table.ts', import.meta.url),
  `// Written by scripts/kubernetes-fields.js. A row is a message, and then its fields as NUMBER:NAME:TYPE.
// After a kind, @ gives the first minor release that has it, of those that were read.
// After a name, ? is Go's omitempty and ! its omitzero. A field with no name is inlined.
// Before a type, * is a pointer, [] a list and {} a map. A type that begins with a dot is of the row's API version.
export const FIELD_TABLE: string = \`
${rows.sort().join('\n')}
\`;
`,
);
