// Stands in for Rancher, as one node sees it: an API server with that node's plan Secret, and nothing else.
import { readFileSync, renameSync } from 'node:fs';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { put, readIfPresent } from '../files.js';

const [folder, address, port] = process.argv.slice(2) as [string, string, string];
const read = (name: string) => readFileSync(`${folder}/${name}`, 'utf8');

createServer({ cert: read('tls.crt'), key: read('tls.key') }, (request, response) => {
  const answer = async () => {
    if (request.headers.authorization !== `Bearer ${read('token')}`) return response.writeHead(401).end();
    if (request.method === 'PUT') {
      put(`${folder}/feedback.new`, JSON.stringify(((await json(request)) as { data: object }).data));
      renameSync(`${folder}/feedback.new`, `${folder}/feedback.json`);
    }
    const feedback = JSON.parse(readIfPresent(`${folder}/feedback.json`) || '{}') as object;
    const data = { ...feedback, plan: Buffer.from(read('plan.json')).toString('base64') };
    return response.end(JSON.stringify({ metadata: { uid: 'lab' }, data }));
  };
  answer().catch(() => response.writeHead(500).end());
}).listen(Number(port), address);
