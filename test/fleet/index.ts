export type { SimulatedCluster } from './cluster.ts';
export { type Acknowledged, Fleet, inParallel } from './fleet.ts';
export { FAULTS, type Fault, type Machine } from './machine.ts';
export { ClusterModel } from './model.ts';
