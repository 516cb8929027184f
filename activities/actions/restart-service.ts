import type { HostAction } from '../steps/step.js';
import { serviceVars } from '../steps/vars.js';

export const restartService: HostAction<'restart-service'> = (step) => step.change('restart', serviceVars(step));
