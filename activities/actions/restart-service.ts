import * as declared from '../../core/actions/list.js';
import { onHost } from '../steps/step.js';
import { serviceVars } from '../steps/vars.js';

export const restartService = onHost(declared.restartService, (step) => step.change('restart', serviceVars(step)));
