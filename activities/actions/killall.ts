import type { HostAction } from '../steps/step.js';
import { serviceVars } from '../steps/vars.js';

export const killall: HostAction<'killall'> = (step) => step.change('killall', serviceVars(step));
