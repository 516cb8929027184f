import * as declared from '../../core/actions/list.js';
import { onHost } from '../steps/step.js';
import { serviceVars } from '../steps/vars.js';

export const killall = onHost(declared.killall, (step) => step.change('killall', serviceVars(step)));
