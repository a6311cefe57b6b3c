import {
  ADMIN_GROUP,
  doubted,
  type Enforcer,
  isNetworkPolicy,
  isolatingAll,
  nobody,
  notItsKind,
  type Opening,
  readAdminPolicy,
  readNetworkPolicy,
} from '../../../policy/index.ts';
import { type ClusterView, configMap } from '../../../view/index.ts';
import { agentVersion, isBefore } from '../../shared/version.ts';
import { type CiliumSettings, POD_NAMESPACE, rangeTestUnder } from './peers.ts';
import { readCiliumPolicy } from './rules.ts';

/** Under Cilium no `ipBlock` matches a node, and only its own kinds can name ICMP. */
function propose({ name, direction, subject, peer, protocol, port }: Opening): object {
  const prefix = direction === 'ingress' ? 'from' : 'to';
  const outsiders = (ranges: string[], isNode: boolean): object =>
    isNode ? { [`${prefix}Entities`]: ['host', 'remote-node'] } : { [`${prefix}CIDR`]: ranges };
  const peers =
    'ranges' in peer
      ? outsiders(peer.ranges, peer.isNode)
      : { [`${prefix}Endpoints`]: [{ matchLabels: { ...peer.labels, [`k8s:${POD_NAMESPACE}`]: peer.namespace } }] };
  const ports =
    protocol === 'icmp'
      ? {
          icmps: [
            {
              fields: [
                { family: 'IPv4', type: 8 },
                { family: 'IPv6', type: 128 },
              ],
            },
          ],
        }
      : { toPorts: [{ ports: [{ port: String(port), protocol: protocol.toUpperCase() }] }] };
  return {
    apiVersion: 'cilium.io/v2',
    kind: 'CiliumNetworkPolicy',
    metadata: { name, namespace: subject.namespace },
    spec: { endpointSelector: { matchLabels: subject.labels }, [direction]: [{ ...peers, ...ports }] },
  };
}

export function ciliumEnforcer(view: ClusterView): Enforcer {
  const { namespace = 'kube-system', data: config = {} } = configMap(view, 'cilium-config') ?? {};
  if (config['enable-policy'] === 'never') return nobody('Cilium has enable-policy: never');
  if (config['policy-audit-mode'] === 'true') return nobody('Cilium has policy-audit-mode: true, and only logs');
  const version = agentVersion(view, /\/cilium[:@]/);
  const settings: CiliumSettings = {
    clusterName: config['cluster-name'],
    rangesMatchNodes: config['policy-cidr-match-mode']?.includes('nodes') === true,
    hasHostFirewall: config['enable-host-firewall'] === 'true',
    servicesSelectPods: version !== undefined && !isBefore(version, '1.17.0'),
    selectsOwnCluster: version !== undefined && !isBefore(version, '1.19.0'),
  };
  const read: Enforcer['read'] = (policy, related) => {
    if (policy.group === 'cilium.io')
      return readCiliumPolicy(policy, { ...settings, namespace: policy.namespace, related });
    if (isNetworkPolicy(policy)) {
      if (config['enable-k8s-networkpolicy'] === 'false')
        return { unenforced: 'Cilium has enable-k8s-networkpolicy: false' };
      return readNetworkPolicy(policy, rangeTestUnder(settings));
    }
    const mayEnforce =
      policy.group === ADMIN_GROUP && policy.kind === 'ClusterNetworkPolicy' && !isBefore(version, '1.19.0');
    if (!mayEnforce) return notItsKind('Cilium', policy);
    return doubted(readAdminPolicy(policy), 'nothing shows whether this Cilium enforces ClusterNetworkPolicy');
  };
  return {
    title: 'Cilium',
    key: JSON.stringify(['Cilium', version, namespace, config]),
    read,
    standing: config['enable-policy'] === 'always' ? [isolatingAll(`ConfigMap ${namespace}/cilium-config`)] : [],
    filtersOwnNode: config['allow-localhost'] === 'policy',
    propose,
  };
}
