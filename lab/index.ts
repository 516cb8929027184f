export { BackgroundLab, type Description } from './background/client.js';
export { breakLab, FAULTS, mendLab, type FaultName } from './faults/index.js';
export { machineLabUnavailable } from './machine/site.js';
export { startLab } from './start.js';
export type { Bucket, Distro, Lab, LabHost, LabOptions, NewServers } from './types.js';
export { waitFor } from './wait.js';
