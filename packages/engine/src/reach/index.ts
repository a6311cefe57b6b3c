export type { Direction, PolicyProtocol, Verdict } from '../policy/index.ts';
export { portName, type Side } from './explain.ts';
export { type Connection, type Judgement, judge, policiesOf } from './judge.ts';
export {
  addressParty,
  nodeParty,
  type Party,
  type Placement,
  podParty,
  workloadParty,
  workloadsByName,
} from './parties.ts';
