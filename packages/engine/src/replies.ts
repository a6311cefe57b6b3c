// All that answering a report takes. It leaves out the rules, which a cold start should not have to load.

export { isKnownToFail, planFor } from './plan/plan.ts';
export { type Roster, ringPosition } from './plan/roster.ts';
export { DEFAULT_GRACE } from './view/waits.ts';
