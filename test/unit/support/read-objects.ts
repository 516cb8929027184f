import { withObjects, type Opening, type Wanted } from '../../../snapshot/objects.js';

export function readObjects(path: string, { token, ...wanted }: Wanted & Pick<Opening, 'token'> = {}) {
  const namespaces = typeof wanted.wants === 'object' ? wanted.wants.namespaces : undefined;
  return withObjects(path, { token, namespaces }, (objects) => objects.read(wanted));
}
