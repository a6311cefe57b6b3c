import type { KubeService } from '@podpath/snapshot/wire';
import { investigate } from '../../fixes/index.ts';
import { type ClusterView, listOf, type Probe, TO_SERVICES } from '../../view/index.ts';
import type { Walk } from '../../walk/index.ts';
import { readLogs } from '../daemons.ts';
import { serviceAddressOf, serviceOfProbe } from '../probe-flows.ts';
import { sampleOf, walksOf, withUnwalked } from '../probe-walks.ts';
import type { Rule, Suspect } from '../rule.ts';
import { caseOf, namesOf } from '../suspects.ts';
import { isDeadBackend } from './backends.ts';
import { isKubeProxy, mayBeReplaced, restartKubeProxy } from './kube-proxy.ts';

interface Gap extends Suspect {
  probe: Probe;
  isCertain: boolean;
}

function flawIn(view: ClusterView, { drop, service: led }: Walk, service: KubeService | undefined): string | undefined {
  const ready = (service && view.endpointsOf(service))?.filter((endpoint) => endpoint.ready);
  // kube-proxy is right to write no rule for a service that has no endpoints, or does not exist.
  if (ready?.length === 0 || (!service && view.entries('services'))) return undefined;
  if (drop?.reason === 'no-service-rule') return 'no rule leads to';
  if (drop?.reason === 'no-backend' && ready && service?.internalTrafficPolicy !== 'Local')
    return 'the rules have no backend for';
  const dead = service ? led?.backends.filter((address) => isDeadBackend(view, address, service)) : [];
  return dead?.length ? `the rules lead to ${listOf(dead)}, which no longer serves` : undefined;
}

function gapsOf(view: ClusterView, probe: Probe): Gap[] {
  const service = serviceOfProbe(view, probe);
  const [path] = walksOf(view, probe);
  const flaw = path && flawIn(view, path, service);
  if (!flaw) return [];
  const address = serviceAddressOf(view, probe);
  const name = service ? `${service.namespace}/${service.name} (${address})` : address;
  const isCertain = service !== undefined && !path.drop?.afterUnknown;
  return [
    { node: probe.from, text: `On ${probe.from}, ${flaw} the service ${name}.`, explains: [probe], probe, isCertain },
  ];
}

export const serviceRulesMissing: Rule = {
  id: 'service-rules-missing',
  title: "kube-proxy's rules are missing or stale",
  group: 'services',
  firesWhen:
    'kube-proxy runs, a probe to a service fails, and the rules on that node lack the service or point at dead endpoints.',
  lookAlikes: [
    'No `KUBE-` chains in nftables mode.',
    'A service that has no ready endpoints.',
    'Cilium replacing kube-proxy.',
  ],
  remedy: 'Restart kube-proxy. Its log says why it could not sync: the API server, or an iptables error.',
  needs: {},
  uses: { node: ['iptables'], cluster: ['services', 'endpointSlices'] },
  causedByUpgradeOf: ['kube-proxy', 'kernel', 'os', 'kubelet'],
  check({ view, unexplained }) {
    const failing = unexplained.filter((probe) => TO_SERVICES.includes(probe.kind));
    if (failing.length === 0 || mayBeReplaced(view)) return [];
    return caseOf(
      withUnwalked(
        failing,
        sampleOf(failing).flatMap((probe) => gapsOf(view, probe)),
      ),
      (gaps) => {
        const nodes = namesOf(gaps);
        const pods = nodes.map((node) => view.podsOn(node)?.find(isKubeProxy));
        return {
          seenIn: { node: ['iptables', 'iptablesLegacy', 'nftables', 'ipvs'] },
          toConfirm:
            !gaps.some(({ isCertain }) => isCertain) &&
            'Collect the services, and both iptables backends and nftables there.',
          summary: `kube-proxy's rules on ${listOf(nodes)} do not match the cluster's services.`,
          fix: [
            ...readLogs('Read why kube-proxy does not sync', pods),
            ...investigate(
              'See when it last synced',
              nodes,
              ['curl -s http://localhost:10256/healthz'],
              'lastUpdated is recent.',
            ),
            ...restartKubeProxy(view, nodes),
          ],
        };
      },
    );
  },
};
