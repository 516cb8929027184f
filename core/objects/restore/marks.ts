// Who manages an object's fields, and how a run knows its own writes again after a crash.
import type { ManagedFields } from '../../kubernetes/objects.js';
import type { Resource } from './resource.js';

const PREFIX = 'requorum-objects-';

const isMark = ({ manager = '' }: ManagedFields) => manager.startsWith(PREFIX);

/**
 * An entry for `managedFields`, which goes in with the write itself, and adds no label or annotation. It names a field
 * that no object has, so no other manager ever conflicts with it.
 */
export const markOf = ({ apiVersion }: Resource, operation: string): ManagedFields => ({
  manager: PREFIX + operation,
  operation: 'Update',
  apiVersion,
  fieldsType: 'FieldsV1',
  fieldsV1: { 'f:metadata': { 'f:annotations': { 'f:requorum.io/restored': {} } } },
});

/** Without `operation`, whether any run has written it. */
export const hasMark = ({ metadata }: Resource, operation?: string) =>
  !!metadata.managedFields?.some((one) => (operation ? one.manager === PREFIX + operation : isMark(one)));

/** Those that wrote the object itself, and not its status. */
export const managersOf = ({ metadata }: Resource) =>
  (metadata.managedFields ?? []).filter((one) => !isMark(one) && one.subresource !== 'status');

/** A write gives all its fields to one manager. */
export const writerOf = (object: Resource) => managersOf(object)[0]?.manager || 'requorum';

/** Whether a write under that name is not enough. Helm, Flux and server-side apply would meet conflicts otherwise. */
export const needsManagers = (object: Resource) =>
  managersOf(object).some(({ operation }, index) => index > 0 || operation !== 'Update');
