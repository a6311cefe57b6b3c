export { describeFirewallRule, describePolicyRule, describeRoute } from './describe.ts';
export { indexRules } from './firewall/ruleset.ts';
export { isWrongEndpoint, mappedWay } from './maps.ts';
export { hostOwner, knownPodOwner, podOwner } from './owners.ts';
export { podLinkOf } from './pods.ts';
export { rememberedRoute, rememberedWalk, type WalkEnd } from './remembered.ts';
export { lookupRoute, type RouteQuery, type RouteResult, sourceFor } from './route.ts';
export type * from './types.ts';
export { walk } from './walk.ts';
