// MetalLB's resources, which decide which nodes announce a load balancer's address.
import type { BalancerResource } from '../../wire/index.ts';
import { defined, type JsonObject, keepKeys, objectOf, textOf, wordSet } from '../json.ts';
import { nameOf } from './metadata.ts';

const ADVERTISEMENT = 'ipAddressPools ipAddressPoolSelectors nodeSelectors serviceSelectors';

/** The fields of `spec` that each kind keeps. A BGPPeer's password is not among them. */
const SPEC_FIELDS = new Map(
  Object.entries({
    IPAddressPool: 'addresses autoAssign',
    L2Advertisement: `${ADVERTISEMENT} interfaces`,
    BGPAdvertisement: ADVERTISEMENT,
    BGPPeer: 'nodeSelectors',
  }).map(([kind, fields]) => [kind, wordSet(fields)]),
);

/** Calico has a BGPPeer too, so the kind alone does not tell. */
export function isBalancerResource({ apiVersion, kind }: JsonObject): boolean {
  return SPEC_FIELDS.has(textOf(kind) ?? '') && (textOf(apiVersion)?.startsWith('metallb.io/') ?? false);
}

export function trimBalancerResource(raw: unknown): BalancerResource {
  const resource = objectOf(raw);
  const kind = textOf(resource.kind) ?? '';
  const fields = Object.entries(objectOf(resource.spec)).filter(([key]) => SPEC_FIELDS.get(kind)?.has(key));
  return defined({
    kind,
    namespace: textOf(objectOf(resource.metadata).namespace) ?? 'metallb-system',
    name: nameOf(resource),
    spec: keepKeys(Object.fromEntries(fields), () => true) as JsonObject,
  });
}
