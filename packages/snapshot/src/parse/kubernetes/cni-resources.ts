import type { CniResource } from '../../wire/index.ts';
import { defined, type JsonObject, keepKeys, objectOf, textOf, wordSet } from '../json.ts';
import { keepStrings, metadataOf, nameOf } from './metadata.ts';
import { isNetworkAnnotation } from './node.ts';

/** The fields of `spec` that each kind keeps, whole. */
const SPEC_FIELDS = new Map(
  Object.entries({
    IPPool: 'cidr vxlanMode ipipMode natOutgoing disabled disableBGPExport blockSize nodeSelector allowedUses',
    BlockAffinity: 'cidr node type state deleted',
    IPAMConfig: 'strictAffinity maxBlocksPerHost autoAllocateBlocks',
    FelixConfiguration: `
      vxlanEnabled ipipEnabled vxlanPort vxlanVNI vxlanMTU vxlanMTUV6 ipipMTU mtuIfacePattern wireguardEnabled
      wireguardEnabledV6 wireguardMTU wireguardMTUV6 wireguardListeningPort wireguardListeningPortV6 wireguardInterfaceName
      wireguardRoutingRulePriority bpfEnabled nftablesMode iptablesBackend chainInsertMode featureDetectOverride
      programClusterRoutes ipv6Support interfacePrefix defaultEndpointToHostAction`,
    BGPConfiguration: 'nodeToNodeMeshEnabled asNumber listenPort programClusterRoutes',
    BGPPeer: 'node nodeSelector peerIP peerSelector asNumber',
    ClusterInformation: 'calicoVersion clusterType',
    Installation: 'variant kubernetesProvider calicoNetwork cni serviceCIDRs',
    CiliumNode: 'addresses ipam health encryption bootid',
    ENIConfig: 'subnet',
  }).map(([kind, fields]) => [kind, wordSet(fields)]),
);

/** A CiliumNode lists every address that its node holds, and that changes with each pod. */
function isSteady(key: string): boolean {
  return key !== 'pool' && key !== 'requested';
}

export function isCniKind(kind: string): boolean {
  return SPEC_FIELDS.has(kind);
}

/** A kind that podpath does not know keeps its name only. */
export function trimCniResource(raw: unknown): CniResource {
  const resource = objectOf(raw);
  const kind = textOf(resource.kind) ?? '';
  const fields = Object.entries(objectOf(resource.spec)).filter(([key]) => SPEC_FIELDS.get(kind)?.has(key));
  return defined({
    kind,
    name: nameOf(resource),
    spec: keepKeys(Object.fromEntries(fields), isSteady) as JsonObject,
    annotations: keepStrings(metadataOf(resource).annotations, isNetworkAnnotation),
  });
}
