// Writes the JSON Schemas in runbooks/, and docs/reference.md. Unit tests fail when they are out of date.
import { writeFileSync } from 'node:fs';
import { z } from 'zod';
import { clusterFileSchema } from '../dist/core/cluster/cluster-file.js';
import { runbookJsonSchema } from '../dist/core/runbook/schema.js';
import { reference } from './reference.js';

const write = (path, text) => writeFileSync(new URL(`../${path}`, import.meta.url), text);

const schemas = { cluster: z.toJSONSchema(clusterFileSchema), runbook: runbookJsonSchema() };
for (const [name, schema] of Object.entries(schemas)) {
  write(`runbooks/${name}.schema.json`, `${JSON.stringify(schema, null, 2)}\n`);
}
const load = (module) => import(`../dist/${module}.js`);
write('docs/reference.md', await reference(load));
