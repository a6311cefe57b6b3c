import type { CniResource } from '@podpath/snapshot/wire';
import type { FixStep } from '../../../finding.ts';
import {
  editStep,
  elsewhere,
  followedBy,
  investigate,
  kubespraySetting,
  MOST_STEPS,
  mergeEdit,
  NO_DISRUPTION,
  sh,
  withKubectl,
} from '../../../fixes/index.ts';
import { configMap, resourcesOf } from '../../../view/index.ts';
import { agentEnvSetting, rolloutCommands } from '../../shared/agent-fixes.ts';
import type { Network } from '../../types.ts';
import { agentVariable } from '../felix.ts';
import { poolSettings } from './pools.ts';
import { calicoOperatorSetting, objectOf } from './settings.ts';

const SESSIONS_ESTABLISHED = 'Each peer shows as Established.';

export function listBgpSessions(cni: Network, nodes: readonly string[]): FixStep[] {
  const title = "List BIRD's sessions";
  const [pod] = nodes.flatMap((node) => cni.agentPodsOn(node) ?? []);
  if (!pod) return investigate(title, nodes.slice(0, MOST_STEPS), ['calicoctl node status'], SESSIONS_ESTABLISHED);
  return [
    withKubectl({ purpose: 'investigate', title, disruption: NO_DISRUPTION, verify: SESSIONS_ESTABLISHED }, [
      sh`kubectl --namespace=${pod.namespace} exec pod/${pod.name} -- birdcl show protocols`,
    ]),
  ];
}

export function runBird(cni: Network): FixStep[] {
  const { view, install } = cni;
  const text = { purpose: 'now' as const, title: 'Run BGP, which needs TCP port 179 between the nodes' };
  if (install === 'operator' || install === 'addon') return [calicoOperatorSetting(cni, text, { bgp: 'Enabled' })];
  const map = configMap(view, 'calico-config');
  const object = {
    name: 'configmap/calico-config',
    namespace: map?.namespace ?? 'kube-system',
    collected: map && { data: map.data },
  };
  const steps = agentVariable(cni, 'CALICO_NETWORKING_BACKEND')
    ? agentEnvSetting(cni, text, { CALICO_NETWORKING_BACKEND: 'bird' })
    : [editStep(text, followedBy(mergeEdit(object, { data: { calico_backend: 'bird' } }), rolloutCommands(cni)))];
  return [
    ...steps,
    ...kubespraySetting(view, {
      calico_network_backend: 'bird',
      calico_ipip_mode: 'Always',
      calico_vxlan_mode: 'Never',
    }),
  ];
}

export function runMesh({ view }: Network): FixStep[] {
  const collected = resourcesOf(view, 'BGPConfiguration').find(({ name }) => name === 'default');
  const text = {
    purpose: 'now' as const,
    title: 'Have the nodes peer with each other, unless you add BGPPeers for them',
    disruption: 'Each node opens a session with every other, which suits up to about 100 nodes.',
  };
  return [
    editStep(
      text,
      mergeEdit(objectOf('bgpconfiguration', 'default', collected), { spec: { nodeToNodeMeshEnabled: true } }),
    ),
  ];
}

export function exportPool(cni: Network, pool: CniResource): FixStep[] {
  const text = {
    purpose: 'now' as const,
    title: `Announce the blocks of ${pool.name} over BGP`,
    disruption: 'Routers that peer with the nodes learn them too.',
  };
  return poolSettings(cni, text, [{ pool, spec: { disableBGPExport: false } }]);
}

export function restorePool({ install }: Network): FixStep[] {
  const where = install === 'operator' || install === 'addon' ? " in the Installation's ipPools" : '';
  const title = `Add the IPPool that held these blocks again${where}. To retire it, disable it, and delete it only once its pods are gone`;
  return [elsewhere({ purpose: 'now', title, disruption: NO_DISRUPTION })];
}
