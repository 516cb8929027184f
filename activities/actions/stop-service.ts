import * as declared from '../../core/actions/list.js';
import { onHost } from '../steps/step.js';
import { serviceVars } from '../steps/vars.js';

export const stopService = onHost(declared.stopService, (step) => step.change('stop', serviceVars(step)));
