export { CALICO_PREFIX } from './calico.ts';
export { cniOfDevice, isAgentOf } from './detect.ts';
export { isServer, plainVersion } from './distribution.ts';
export { FLANNEL_CONFIG_MAPS, FLANNEL_PREFIX } from './flannel.ts';
export { cniOf } from './model.ts';
export * from './node-tables.ts';
export * from './settings.ts';
export type * from './types.ts';
