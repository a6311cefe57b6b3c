export { type CaptureOptions, capture } from './capture.ts';
export { ApiError, KubeApi } from './cluster/api.ts';
export { apiEndpoints, collectCluster } from './cluster/facts.ts';
export { configMapsIn, type Envelope, type Letter, PLANS, type Plans, seal, unseal } from './mailbox/letters.ts';
export { dryRun, type ProgramName, runProgram } from './programs.ts';
export { readOwnSettings } from './settings.ts';
export { formatEndpoint } from './support/addresses.ts';
