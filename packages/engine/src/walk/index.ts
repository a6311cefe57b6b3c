export {
  describeFirewallRule,
  describePacket,
  describePolicyRule,
  describeRoute,
  describeRouting,
} from './describe.ts';
export { hostOwner, podOwner } from './owners.ts';
export { podAddressOn, podLinkOf } from './pods.ts';
export { rememberedRoute, rememberedWalk } from './remembered.ts';
export { isLocal, lookupRoute, type RouteQuery, type RouteResult, sourceFor } from './route.ts';
export type * from './types.ts';
export { walk } from './walk.ts';
