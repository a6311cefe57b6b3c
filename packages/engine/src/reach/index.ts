export { type Direction, POLICY_PROTOCOLS, type PolicyProtocol, type Verdict } from '../policy/index.ts';
export { type Backend, backendsOf } from './backends.ts';
export { deniedLookUp, dnsServers } from './dns.ts';
export { ReachError } from './error.ts';
export { portName, type Side } from './explain.ts';
export { type Connection, type Judgement, judge, policiesOf } from './judge.ts';
export {
  addressParty,
  nodeParty,
  type Party,
  partyAt,
  podParty,
  runningPodParty,
  workloadParty,
  workloadsByName,
} from './parties.ts';
export { type ReachOptions, type ReachPage, type ReachRow, reach } from './reach.ts';
export { type Remedy, remediesFor } from './remedy.ts';
export { type Placement, type RunningPod, runningPod } from './running-pods.ts';
