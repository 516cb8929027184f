import { error } from '../../core/finding.js';
import { keyOf, whyNot, type Ref } from '../../core/kubernetes/objects.js';
import { until } from '../waiting.js';
import type { ApiStep } from './step.js';

export const waitFor = (step: ApiStep, ref: Ref, condition: string, status = 'True') =>
  until(step, step.deadline, async () => {
    const why = whyNot(await step.api.get(ref), condition, status);
    const command = `kubectl describe ${ref.resource} ${ref.name}${ref.namespace ? ` -n ${ref.namespace}` : ''}`;
    const message = `${ref.resource} ${keyOf(ref)} does not have ${condition}=${status}: ${why}`;
    return why ? [error('condition-unmet', message, `Read "${command}", and mend the cause.`)] : [];
  });
