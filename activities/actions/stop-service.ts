import type { HostAction } from '../steps/step.js';
import { serviceVars } from '../steps/vars.js';

export const stopService: HostAction<'stop-service'> = (step) => step.change('stop', serviceVars(step));
