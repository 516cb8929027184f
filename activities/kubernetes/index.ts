import type { InputsOf } from '../../core/actions/index.js';
import { mergeValues } from '../../core/kubernetes/helm-chart.js';
import type { Preparer } from '../preflight/prepare-steps.js';
import { installChart, readDocuments, readValues } from './install-chart.js';
import { throughApi, type ApiStep, type Register } from './step.js';
import { waitFor } from './wait-for.js';

async function apply({ session, api, with: { objects = [], manifest } }: ApiStep<InputsOf<'apply'>>) {
  await api.apply(...objects, ...(await readDocuments(session, manifest)));
}

const wait = (step: ApiStep<InputsOf<'wait-for'>>) => waitFor(step, step.with, step.with.condition, step.with.status);

async function install(step: ApiStep<InputsOf<'install-chart'>>) {
  const { values = {}, secretValues, ...chart } = step.with;
  await installChart(step, { ...chart, values: mergeValues(values, await readValues(step.session, secretValues)) });
}

export const kubernetesActivities = (register: Register) => ({
  apply: register(throughApi(apply)),
  'wait-for': register(throughApi(wait)),
  'install-chart': register(throughApi(install)),
});

/** They ask nothing of the API, which an earlier step may have yet to bring back. */
export const KUBERNETES_PREPARERS: { [Name in 'apply' | 'install-chart']: Preparer<Name> } = {
  apply: ({ session }, _, { manifest }) => readDocuments(session, manifest).then(() => ({})),
  'install-chart': ({ session }, _, { secretValues }) => readDocuments(session, secretValues).then(() => ({})),
};
