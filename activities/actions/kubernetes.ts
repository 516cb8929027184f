import { findExposedValues, readSecretYaml } from '../../core/actions/kubernetes.js';
import * as declared from '../../core/actions/list.js';
import { onFault } from '../../core/finding.js';
import { mergeValues } from '../../core/kubernetes/helm-chart.js';
import { apiOf } from '../kubernetes/api.js';
import { exposedValues, installChart as install, readDocuments, readValues } from '../kubernetes/install-chart.js';
import { throughApi, waitFor as wait } from '../kubernetes/step.js';
import { observer } from '../observe/rounds.js';

export const apply = throughApi(
  declared.apply,
  async ({ session, api, with: { objects = [], manifest } }) => {
    await api.apply(...objects, ...(await readDocuments(session, manifest)));
  },
  { observers: [observer(readSecretYaml, ({ session }, ref) => readDocuments(session, ref))] },
);

export const waitFor = throughApi(declared.waitFor, (step) =>
  wait(step, step.with, step.with.condition, step.with.status),
);

const exposed = observer(findExposedValues, ({ session }, { servers, name, documents }) =>
  // An earlier step may have yet to bring the API back, so the step itself asks again.
  exposedValues(apiOf(session, servers), name, documents.reduce(mergeValues, {})).catch(onFault([])),
);

export const installChart = throughApi(
  declared.installChart,
  async (step) => {
    const secretValues = await readValues(step.session, step.with.secretValues);
    await install(step, { ...step.with, secretValues }, step.planned);
  },
  { observers: [exposed] },
);
